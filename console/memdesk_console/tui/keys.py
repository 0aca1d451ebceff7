"""Key bindings."""

from textual.binding import Binding


def key(keys: str, action: str, label: str, tooltip: str, *, id: str, show: bool = True) -> Binding:
    """A binding that cannot lack an id, which key maps use, or a tooltip, which the help is made of."""
    return Binding(keys, action, label, tooltip=tooltip, id=id, show=show)
