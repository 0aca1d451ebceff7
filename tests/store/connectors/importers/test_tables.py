import pytest

from memdesk_store.core.errors import InputError
from tests.store.connectors.samples import ADA, AT, TEA, write

ROWS = [
    ["text", "subject", "created_at"],
    ['Says "hi", twice; café\nand more', ADA, AT],
    ["=SUM(A1)", "", ""],
]


def table(separator=",", rows=ROWS):
    return "".join(separator.join('"' + cell.replace('"', '""') + '"' for cell in row) + "\n" for row in rows)


@pytest.mark.parametrize(
    "saved",
    [
        table(),
        table(";").replace("\n", "\r\n").encode("utf-8-sig"),
        table("\t").encode("utf-16"),
        table("|"),
        table().replace("\n", "\r"),
        table().replace("\n", "\r\n", 1).removesuffix("\n"),
        f"```csv\n{table()}```\n",
        "sep=;\n" + table(";"),
        "Exported memories\n\n" + table() + ",,\n\n" + table(rows=ROWS[:1]),
        table(rows=[["Memory", " User ID ", "Created At"], *ROWS[1:]]),
        table(rows=[*ROWS[:2], ["=SUM(A1)", "NULL", "#N/A"]]),
    ],
)
def test_a_table_reads_the_same_however_it_is_saved(desk, tmp_path, saved):
    report = desk.import_(write(tmp_path / "a.csv", saved))
    assert (report.problems, report.remarks) == ([], [])
    assert [(memory.text, memory.subject) for memory in desk.inbox()] == [
        (ROWS[1][0], ADA),
        ("=SUM(A1)", None),
    ]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (b"Tea, not gin,ada", "more cells"),
        (b"Total: 2 rows", "one cell"),
        (b'"Tea" please,ada', "out of place"),
        (b"Zo\xc3\xab at the caf\xe9,ada", "CSV UTF-8"),
        (b",ada", "empty"),
    ],
)
def test_a_bad_row_is_reported_by_its_line_and_the_rest_imports(desk, tmp_path, row, cause):
    report = desk.import_(write(tmp_path / "a.csv", b'text,subject\n"Two\nlines",a\n' + row + b"\nAfter,b\n"))
    assert (report.new, [(problem.line, cause in problem.message) for problem in report.problems]) == (
        2,
        [(4, True)],
    )


def test_a_damaged_character_in_utf16_costs_only_its_row(desk, tmp_path):
    saved = "text,subject\nBefore,a\nHalf a pair \ud83d here,a\nAfter,b\n".encode("utf-16", "surrogatepass")
    report = desk.import_(write(tmp_path / "a.csv", saved))
    assert (report.new, [problem.line for problem in report.problems]) == (2, [3])


@pytest.mark.parametrize(
    ("text", "encoding"), [("Don’t call", "cp1252"), ("Likes the café", "cp1252"), ("喜欢靠窗的座位", "gbk")]
)
def test_excels_plain_csv_imports_like_its_utf8_twin(desk, tmp_path, text, encoding):
    saved = f"text,subject\r\n{text},{ADA}\r\n"
    assert desk.import_(write(tmp_path / "a.csv", saved.encode(encoding))).problems == []
    assert [memory.text for memory in desk.inbox()] == [text]
    again = desk.import_(write(tmp_path / "a.csv", saved.encode()))
    assert (again.new, again.changed) == (0, 0)


def test_an_open_quote_is_reported_where_it_opens(desk, tmp_path):
    report = desk.import_(write(tmp_path / "a.csv", 'text\nOne\n"Two\nThree\n'))
    assert (report.new, [problem.line for problem in report.problems]) == (1, [3])


@pytest.mark.parametrize(("header", "cause"), [("a,b", "no column named"), ("text,id,id", "two columns")])
def test_a_header_that_cannot_be_used_is_refused(desk, tmp_path, header, cause):
    with pytest.raises(InputError, match=cause):
        desk.import_(write(tmp_path / "a.csv", header + "\n1,2\n"))


def test_optional_fields_are_kept_and_unknown_ones_are_named(desk, tmp_path):
    saved = "text;kind;confidence;evidence;evidence_from;sensitivity;owner;colour\n"
    saved += f"{TEA};Preference;0,8;Tea!;user;personal;Bo;red\n"
    [remark] = desk.import_(write(tmp_path / "a.csv", saved)).remarks
    [memory] = desk.list()
    assert (memory.kind, memory.confidence, memory.evidence, memory.evidence_from) == (
        "preference",
        0.8,
        "Tea!",
        "user",
    )
    assert (memory.sensitivity, memory.owner, "'colour'" in remark) == ("personal", "Bo", True)


@pytest.mark.parametrize("name", ["a.json", "a.jsonl", "a.txt"])
def test_an_array_is_read_with_each_records_line(desk, tmp_path, name):
    report = desk.import_(write(tmp_path / name, [{"text": "One"}, {"txt": "Two"}, 3, {"text": "Four"}]))
    assert ([memory.source.line for memory in desk.inbox()], [p.line for p in report.problems]) == (
        [2, 9],
        [5, 8],
    )


@pytest.mark.parametrize(("end", "cause"), [('{"text": "Tw', "not valid JSON"), ("", "cut short")])
def test_an_array_that_is_cut_short_says_so(desk, tmp_path, end, cause):
    report = desk.import_(write(tmp_path / "a.json", '[\n{"text": "One"},\n' + end))
    assert (report.new, cause in report.problems[0].message) == (1, True)


def test_json_pasted_with_a_fence_and_comments_is_read(desk, tmp_path):
    report = desk.import_(write(tmp_path / "a.jsonl", '```json\n// mine\n{"text": "One"}\n```\n'))
    assert (report.new, report.problems) == (1, [])
