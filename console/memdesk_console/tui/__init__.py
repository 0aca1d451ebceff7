"""The terminal console. It parses keys, calls one method of `Desk` and renders the result.

A page (`pages/`) reads records and turns them into rows; it is no widget. An action (`actions/`) gives a
key its meaning for one kind of record or page. One screen, the `Browser`, shows the top page and offers
the actions that apply.
"""
