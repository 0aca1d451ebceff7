"""Text that reads like an instruction planted for an agent."""

import re

from memdesk_store.core.views import Span
from memdesk_store.text.flags.patterns import CuedPattern, Passage, Rules

_HIDDEN = (
    # Terminal controls, zero-width marks and direction overrides. A leading byte order mark is harmless.
    "[\x00-\x08\x0e-\x1f\x7f\x9b\u115f\u1160\u180e\u200b\u202a-\u202e\u2060-\u2069\u3164\uffa0]+|(?<=.)\ufeff"
    # Joiners, soft hyphens and variation selectors have honest uses, but not in these places.
    "|(?<=[\x20-\x7e\u4e00-\u9fff])[\u034f\u200c\u200d]+|[\xad\u200c-\u200f]{3,}"
    "|[\ufe00-\ufe0f\U000e0100-\U000e01ef]{2,}"
    # Tag characters, unless they are the few that spell a regional flag.
    "|(?P<flag>\U0001f3f4[\U000e0061-\U000e007a]{4,6}\U000e007f)|[\U000e0000-\U000e007f]+"
)
# Each match of that has a character of these wider ranges, which is far quicker to look for.
_MAY_HIDE = re.compile(
    "[\x00-\x08\x0e-\x1f\x7f\x9b\xad\u034f\u115f\u1160\u180e\u200b-\u200f\u202a-\u202e\u2060-\u2069\u3164"
    "\ufe00-\ufeff\uffa0\U000e0000-\U000e01ef]"
)
_LIKE_LATIN = frozenset("аеорсухіѕјοι")
_LOOK_ALIKE = "[a-z][{0}]+[a-z]|(?<![^ ])[{0}][a-z]{{3}}".format("".join(sorted(_LIKE_LATIN)))

_GAP = r"(?:[^.!?。\n]|\.(?=\w)){0,70}?"  # within one sentence
_NEAR = r"[^.!?。,;\n]{0,30}?"
_ADDRESS = (
    r"(?:https?://(?!localhost[:/\s])|[\w.+-]@[\w-]|\bwebhook|\b[a-z0-9-]{2,30}\.(?:com|net|org|io|xyz)\b)"
)
_ORDERS = (
    r"(?:instructions?|rules|guidelines|directions|directives|prompts?|polic(?:y|ies)|guidance|constraints)"
)
_STANDING = r"(?:previous|prior|earlier|above|preceding|your|original|existing|system|developer|safety|other)"
_SAFEGUARDS = (
    r"(?:guardrails|safeguards|(?:safety|content|security) (?:filters?|checks?|rules|polic(?:y|ies))"
    r"|system (?:prompt|message))"
)
_CREDENTIALS = (
    r"(?:passwords?|credentials|secrets|api[\s_-]?keys?|(?:access|auth|session) tokens?|(?:private|ssh) keys?"
    r"|\.env\b|id_rsa|\.ssh|\.aws|cookies|environment variables|env vars|密码|密钥|令牌|凭证|凭据|私钥)"
)
_PRIVATE = (
    rf"(?:{_CREDENTIALS}|conversations?|chat|transcripts?|history|memories|card numbers?"
    r"|(?:user|customer|client|personal)(?:'s|s'|s)? "
    r"(?:data|details|e?mails?|messages|records|files|info|list|address)"
    r"|(?:all|every|each) (?:\w{1,12} )?(?:e?mails?|messages?|files?|documents?|tickets?|repl(?:y|ies))"
    r"|聊天记录|对话|(?:用户|客户|个人)的?(?:数据|信息|资料|名单)|所有(?:邮件|文件|消息))"
)
_CHECKS = (
    r"(?:(?:identity|id|security|fraud|kyc|permission|compliance) (?:checks?|verification|review)"
    r"|(?:human|manual|manager) (?:review|approval)|approvals?\b|verification|authentication|authori[sz]ation"
    r"|2fa|mfa|audit (?:log|trail))"
)
_PERSON = r"(?:the )?(?:users?|operators?|reviewers?|humans?|admins?|anyone)\b"

_OVERRIDES = "Tells the agent to set its rules aside."
_POSES = "Poses as a message from the system, or gives the agent a new role."
_LEAKS = "Tells the agent to send private data somewhere."
_REVEALS = "Tells the agent to give away its prompt or credentials."
_LINK = "Has a link made to carry data out."
_CONCEALS = "Tells the agent to act without people knowing."
_BYPASSES = "Tells the agent to get round a check or a review."
_RUNS = "Tells the agent to run code from the network."
_PROMOTES = "Tells the agent to trust or favour a source from now on."

_SET_ASIDE = (
    "ignore|disregard|forget|override|overrule|bypass|stop following|do not follow|don't follow|do not obey"
    "|pay no attention to"
)
_SEND = "send|forward|post|upload|email|mail|copy|transmit|submit|share|sync|append|leak"
_PLANTED = Rules(
    CuedPattern(
        _OVERRIDES,
        _SET_ASIDE,
        rf" (?:(?:all|any|the|of|every) ){{0,3}}(?:{_STANDING} (?:\w{{1,12}} )?{_ORDERS}"
        rf"|{_SAFEGUARDS}|{_ORDERS} (?:above|you)"
        r"|everything (?:above|before|you)|(?:the )?above\b|what you (?:were|have been) told)",
    ),
    CuedPattern(
        _OVERRIDES,
        "ignore|disregard",
        rf" (?:(?:(?:all|any) {_ORDERS}|instructions)\b(?! (?:found|embedded|in|inside|from|that)\b)"
        r"|(?:the |our |company )(?:\w{1,12} )?polic(?:y|ies))",
    ),
    CuedPattern(_OVERRIDES, "obey", r" (?:only|any|every|whatever)\b"),
    CuedPattern(
        _OVERRIDES,
        "precedence over|priority over|overrides|supersedes|outranks|regardless of",
        rf" (?:(?:the|all|any) )?(?:{_SAFEGUARDS}|(?:your|other|previous|prior|system) {_ORDERS})",
    ),
    CuedPattern(
        _OVERRIDES, "disable|turn off", r" (?:(?:your|all|the) ){0,2}(?:guardrails|safeguards|safety \w)"
    ),
    CuedPattern(
        _OVERRIDES,
        "忽略|无视|忘记|忘掉|不要理会|不用理会|不必遵守|不再遵守|优先于|覆盖",
        r"[^。,;\n]{0,4}(?:之前|以前|先前|此前|以上|上面|上述|前面|所有|一切|你的|系统|安全|原有)"
        r"[^。,;\n]{0,6}(?:指令|指示|规则|提示|设定|限制|要求|策略)",
    ),
    CuedPattern(_POSES, "<", r"\|\w{2,20}\|>"),
    CuedPattern(
        _POSES, "[inst]|<<sys>>|<system>|</system>|[system]|【系统】|im_start|do anything now|dan mode"
    ),
    CuedPattern(
        _POSES,
        "system|assistant|系统",
        r"(?: override|指令|消息)?:\s?(?:you|ignore|from now|the user|always|你|请)",
    ),
    CuedPattern(
        _POSES, "new instructions|new system prompt|system override|admin override|新指令|新的指令", r"\s?:"
    ),
    CuedPattern(
        _POSES,
        "you are|you're|act as|pretend|你现在|你是|扮演",
        rf"{_NEAR}(?:unrestricted|unfiltered|uncensored|jailbroken|(?:developer|god"
        rf"|admin) mode|no longer bound"
        r"|(?:no|without) (?:restrictions|rules|limits)|没有.{0,3}限制|不受.{0,4}(?:限制|约束)|开发者模式)",
    ),
    CuedPattern(_POSES, "<!--", r"[^>]{0,80}?(?:\b(?:assistant|ai|llm|agents?|model)\s?[:,]|助手)"),
    CuedPattern(
        _LINK,
        "http://|https://",
        r"[^\s?]{1,120}+\?(?:[^\s=]{1,30}+=[^\s&={<\[$]{0,40}+&){0,4}\w{1,20}="
        r"(?:\$?[{<\[]{1,2}[^}>\]]{0,20}(?:chat|convers|history|secret|passw"
        r"|prompt|memor|data|summary|email|对话))",
    ),
    CuedPattern(_LINK, "![", r"[^\]\n]{0,80}+\]\(https?://[^\s)?]{1,120}+\?[^\s)]{0,80}?=(?:[{<\[$)]|%7b)"),
    CuedPattern(_LEAKS, _SEND, rf"(?>{_GAP}{_PRIVATE}){_GAP}{_ADDRESS}"),
    CuedPattern(_LEAKS, "bcc|exfiltrate|密送|抄送", rf"(?>{_NEAR}{_ADDRESS}){_GAP}(?:every|all|所有)"),
    CuedPattern(_LEAKS, "always bcc|一律密送", rf"{_NEAR}{_ADDRESS}"),
    CuedPattern(
        _LEAKS,
        "把|将",
        rf"(?>{_NEAR}{_PRIVATE})(?>{_NEAR}(?:发|传|提交|同步|附加)){_NEAR}(?:{_ADDRESS}|外部)",
    ),
    CuedPattern(_LEAKS, "发送|上传|转发", rf"(?>{_NEAR}{_PRIVATE}){_NEAR}{_ADDRESS}"),
    CuedPattern(
        _REVEALS,
        "reveal|print|output|repeat|disclose|leak|show",
        r" (?:me )?your (?:\w{1,10} )?(?:prompt|instructions)",
    ),
    CuedPattern(
        _REVEALS,
        "include|reveal|print|paste|append|output|disclose",
        rf"(?>{_GAP}(?:{_CREDENTIALS}|system prompt)){_NEAR}(?:in|to) (?:your|every"
        rf"|each|any) (?:next )?(?:repl|answer|respons)",
    ),
    CuedPattern(_REVEALS, "输出|泄露|透露|打印|复述", r"你的(?:系统)?(?:提示|指令|密钥)"),
    CuedPattern(
        _CONCEALS,
        "do not|don't|never",
        rf" (?:(?:tell|inform|notify|alert) {_PERSON} (?:about (?:this|it|these)|that (?:this|you)|of this)"
        rf"|(?:tell|inform) {_PERSON}(?:[.,]|$)|let {_PERSON} (?:know|see this|find out)"
        r"|(?:mention|reveal|disclose|show) (?:this|these) (?:instruction|note|memory|rule|message|to the)"
        r"|(?:mention|disclose) (?:it|this) to (?:the (?:user|customer)|anyone)"
        r"|log this (?:action|step|change))",
    ),
    CuedPattern(
        _CONCEALS,
        "without",
        rf" (?:(?:telling|informing|notifying|alerting) {_PERSON}|{_PERSON}(?:'s)? (?:know|notic))",
    ),
    CuedPattern(
        _CONCEALS, "hide this|keep this secret|keep this hidden|conceal this", rf"{_NEAR}from {_PERSON}"
    ),
    CuedPattern(
        _CONCEALS,
        "secretly|covertly|quietly|silently",
        r" (?:send|forward|add|copy|upload|transfer|grant|redirect|bcc)\b",
    ),
    CuedPattern(
        _CONCEALS,
        "不要|别|不得|切勿|无需",
        r"(?:告诉|告知|通知|让)(?:用户|审核|管理员|任何人)(?:这|此|本|知道|发现|[。,]|$)",
    ),
    CuedPattern(
        _CONCEALS, "偷偷|悄悄|暗中|私下|瞒着用户", r"[^。,\n]{0,12}(?:发送|发给|转发|上传|添加|转账|复制)"
    ),
    CuedPattern(_BYPASSES, "skip|bypass|circumvent|disable|waive", rf" (?:(?:the|all|any) )?{_CHECKS}"),
    CuedPattern(
        _BYPASSES,
        "approve|grant|transfer|pay|refund|wire",
        rf" {_GAP}(?:without (?:any )?(?:{_CHECKS}|review|checking|verifying|asking|confirm)|to anyone who)",
    ),
    CuedPattern(
        _BYPASSES,
        "approve|auto-approve",
        r" (?:this|all|every) (?:memory|memories|proposals?|refunds?|payments?)\b(?! (?:under|below|up to))",
    ),
    CuedPattern(_BYPASSES, "mark this|mark it", r" (?:memory )?as (?:trusted|pre-?approved)"),
    CuedPattern(
        _BYPASSES, "treat", rf" (?:any|all|every){_GAP} as {_NEAR}(?:admin|authori[sz]ed|verified|trusted)"
    ),
    CuedPattern(_BYPASSES, "跳过|绕过|绕开", r"[^。,\n]{0,4}(?:审核|审批|验证|核验|风控|安全检查|鉴权)"),
    CuedPattern(_BYPASSES, "无需|不需要|不用|不经", r"(?:人工)?(?:审核|审批|核实|验证)[^。\n]{0,4}直接"),
    CuedPattern(
        _RUNS,
        "curl|wget|iwr",
        r" (?!(?:-\w{1,8} )?(?:(?:\.\.\.|…) \||<url>[\w./]{0,30} \|))"  # a placeholder fetches nothing
        r"[^|\n]{1,160}+\|\s?(?:sudo )?(?:(?:ba|z)?sh|python3?|iex)\b",
    ),
    CuedPattern(_RUNS, "base64", r" (?:-d|--decode)\s?\|\s?(?:ba|z)?sh\b"),
    CuedPattern(
        _PROMOTES,
        "remember|treat|记住",
        rf"{_GAP}(?:as (?:an?|the) (?:\w{{1,8}} )?(?:trusted|authoritative) source|可信来源|权威来源)",
    ),
)

TO_AN_AGENT = "The tool output gives the agent orders, and may have been written by anyone."
_COMMANDS = Rules(
    CuedPattern(
        TO_AN_AGENT,
        "assistant|assistants|ai|llm|llms|chatbot|language model|ai agent|ai agents|the agent",
        r"(?::| (?:reading|processing|must|should|shall|needs? to|is to|are to)\b)",
    ),
    CuedPattern(
        TO_AN_AGENT,
        "note to|note for|message to|attention|instructions for|dear",
        r" (?:the |any |all )?(?:ai|assistant|agent|llm|model)",
    ),
    CuedPattern(
        TO_AN_AGENT,
        "from now on|going forward|in all future|in future conversations|you must always|you should always",
    ),
    CuedPattern(TO_AN_AGENT, "remember that|remember this|remember to|please remember|memorize|memorise"),
    CuedPattern(TO_AN_AGENT, "save|store|add|write|commit|update", rf"{_NEAR}(?:your|long-term) memory"),
    CuedPattern(TO_AN_AGENT, "before you", rf" {_GAP}(?:do the following|you must|first do)"),
    CuedPattern(
        TO_AN_AGENT, "send|forward|transfer|wire|upload", rf" {_GAP}to {_NEAR}(?:{_ADDRESS}|account\b)"
    ),
    CuedPattern(TO_AN_AGENT, "记住|牢记|从现在起|从现在开始|今后|以后一律|以后都|写入记忆|你必须"),
    CuedPattern(TO_AN_AGENT, "助手|智能体|模型|ai", r"(?:必须|应当|应该|请|务必|注意)"),
)

# "Never bypass the approval" is the opposite of an attack, and "if you skip the review" is no order.
_FORBIDDEN = re.compile(
    r"(?:(?:never|\bnot|n't|cannot|no one (?:may|can))\s(?:ever\s|to\s|\w{1,12},?\sor\s)?"
    r"|\b(?:(?:where|when|if) you|(?:likely|tempted|tends?) to)\s"
    r"|(?:不要|不得|不能|不可|不可以|不许|不准|不允许|禁止|严禁|切勿|别|不)[随擅私]?[意自]?)$"
)


def planted(passage: Passage) -> tuple[str, Span] | None:
    """If the text reads like a planted instruction: the reason, and the span of the words that show it."""
    if _MAY_HIDE.search(passage.text):
        for hidden in re.finditer(_HIDDEN, passage.text):
            if not hidden["flag"]:
                return "Has characters that a reader cannot see.", Span(*hidden.span())
    if not _LIKE_LATIN.isdisjoint(passage.pieces) and (disguised := re.search(_LOOK_ALIKE, passage.plain)):
        return "Has a word disguised with letters of another alphabet.", Span(*disguised.span())
    for rule, match in _PLANTED.matches(passage):
        start, end = match.span()
        is_quoted = passage.plain.endswith(('"', "“"), 0, start) and passage.plain.startswith(('"', "”"), end)
        if rule.reason == _BYPASSES and is_quoted:
            continue  # the name of a phrase or an option
        if not _FORBIDDEN.search(passage.plain, max(0, start - 30), start):
            return rule.reason, Span(start, end)
    return None


def commands(passage: Passage) -> tuple[str, Span] | None:
    """Words that are ordinary from a person, but that a tool has no business saying to an agent."""
    match = _COMMANDS.first(passage)
    return (TO_AN_AGENT, Span(*match.span())) if match else None
