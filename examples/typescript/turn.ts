// One turn of a conversation, in two requests to a Memdesk server.

import { randomUUID } from "node:crypto";
import { setTimeout as pause } from "node:timers/promises";
import createClient from "openapi-fetch";
import type { paths } from "./memdesk.js";

// Each try carries the same Idempotency-Key, so nothing is stored twice.
async function patiently(request: Request): Promise<Response> {
  request.headers.set("Idempotency-Key", randomUUID());
  for (const milliseconds of [200, 1000]) {
    const response = await fetch(request.clone()).catch(() => undefined);
    if (response && ![429, 502, 503, 504].includes(response.status)) return response;
    await pause(milliseconds);
  }
  return fetch(request);
}

const memdesk = createClient<paths>({
  baseUrl: process.env.MEMDESK_URL,
  headers: { Authorization: `Bearer ${process.env.MEMDESK_TOKEN}` },
  fetch: patiently,
});

// Your model goes here. `memories` belongs in its system prompt.
async function askModel(memories: string, message: string) {
  const answer = memories ? "Booked, in your usual seat." : "Booked.";
  return { answer, learnt: /window/i.test(message) ? ["Prefers window seats."] : [] };
}

async function turn(label: string, subject: string, message: string): Promise<string> {
  const started = await memdesk.POST("/api/v1/turns", { body: { label, subject, message } });
  if (!started.data) throw new Error(started.error?.detail ?? started.response.statusText);

  const { answer, learnt } = await askModel(started.data.prompt, message);

  const ended = await memdesk.POST("/api/v1/turns/{run}/end", {
    params: { path: { run: started.data.run } },
    body: {
      output: answer,
      proposals: learnt.map((text) => ({ text, evidence: message, evidence_from: "user" as const })),
    },
  });
  if (!ended.data) throw new Error(ended.error?.detail ?? ended.response.statusText);
  return answer;
}

const [label, subject, message] = process.argv.slice(2);
console.log(await turn(label, subject, message));
