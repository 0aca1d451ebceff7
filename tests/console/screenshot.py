"""Makes docs/screenshots/console.png from the demo: `python -m tests.console.screenshot`."""

import asyncio
from html import escape

from playwright.sync_api import sync_playwright
from rich.cells import cell_len

from memdesk import Desk
from memdesk_console.demo import demo_store
from tests.browser import find_chromium
from tests.console.tui.harness import opened
from tests.support import ROOT

# Textual's own SVG fetches a font from the web, and misplaces wide characters.
STYLE = """
main { display: inline-block; padding: 10px; font: 15px/17px "DejaVu Sans Mono", monospace }
div { display: flex; height: 17px } span { flex: none; white-space: pre; text-align: center }
"""


def as_html(app):
    def cell(character, style):
        ink, paper = (style.bgcolor, style.color) if style.reverse else (style.color, style.bgcolor)
        rules = [
            f"width:{9 * cell_len(character)}px",
            f"color:{ink.get_truecolor().hex}" if ink else "",
            f"background:{paper.get_truecolor().hex}" if paper else "",
            "font-weight:bold" if style.bold else "",
            "text-decoration:underline" if style.underline else "",
        ]
        return f'<span style="{";".join(rules)}">{escape(character)}</span>'

    drawn = app.screen._compositor.render_update(full=True, screen_stack=app._background_screens)
    rows = (
        "".join(cell(c, segment.style) for strip in line for segment in strip for c in segment.text)
        for line in drawn.strips
    )
    body = "".join(f"<div>{row}</div>" for row in rows)
    return f'<style>{STYLE}</style><main style="background:{app.current_theme.panel}">{body}</main>'


def photograph(html, path, scale=2):
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=find_chromium()).new_page(device_scale_factor=scale)
        page.set_content(html)
        page.locator("main").screenshot(path=path)


async def inbox():
    with demo_store() as store:
        async with opened(Desk(store), (132, 21)) as me:
            await me.select("office of twenty")
            await me.pilot.pause()
            return as_html(me.app)


if __name__ == "__main__":
    photograph(asyncio.run(inbox()), ROOT / "docs" / "screenshots" / "console.png")
