"""Colours. The cards use the terminal's named colours, which get a shade for each background here."""

import os

from rich.terminal_theme import TerminalTheme
from textual.color import Color
from textual.theme import Theme

_OWN = "ansi_default"  # the terminal's

DARK = Theme(
    "dark",
    primary="#7aa2f7",
    accent="#7aa2f7",
    warning="#e0a458",
    error="#f7768e",
    success="#8fcf8a",
    foreground="#d8dce6",
    background="#15171e",
    surface="#1d202a",
    panel="#232734",
    variables={"cursor-row": "#2b3757", "frame": "#3a4052", "quiet": "#9299ab"},
)
LIGHT = Theme(
    "light",
    primary="#2858c5",
    accent="#2858c5",
    warning="#9a5400",
    error="#c0263f",
    success="#1c7430",
    foreground="#1f2430",
    background="#fcfcfd",
    surface="#f3f4f7",
    panel="#e8eaf0",
    dark=False,
    variables={"cursor-row": "#d9e4fb", "frame": "#c3c8d4", "quiet": "#5b6273"},
)
PLAIN = Theme(
    "plain",
    primary=_OWN,
    secondary=_OWN,
    accent=_OWN,
    warning=_OWN,
    error=_OWN,
    success=_OWN,
    foreground=_OWN,
    background=_OWN,
    surface=_OWN,
    panel=_OWN,
    boost=_OWN,
    ansi=True,
    variables=dict.fromkeys(("cursor-row", "frame", "quiet", "ansi-background", "ansi-foreground"), _OWN)
    | {"input-cursor-text-style": "reverse", "block-cursor-text-style": "reverse"},
)


def preferred() -> Theme:
    """COLORFGBG is how some terminals name their background."""
    if os.environ.get("NO_COLOR"):
        return PLAIN
    is_light = os.environ.get("COLORFGBG", "").rpartition(";")[2] in ("7", "15")
    named = os.environ.get("TEXTUAL_THEME")
    return LIGHT if (named.endswith("light") if named else is_light) else DARK


def named_colours(theme: Theme) -> TerminalTheme:
    def rgb(colour: str | None) -> tuple[int, int, int]:
        return Color.parse(str(colour)).rgb

    red, green, yellow, blue = theme.error, theme.success, theme.warning, theme.primary
    eight = [theme.background, red, green, yellow, blue, blue, blue, theme.foreground]
    return TerminalTheme(rgb(theme.background), rgb(theme.foreground), [rgb(colour) for colour in eight])
