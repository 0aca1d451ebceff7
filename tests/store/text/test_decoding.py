import io
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memdesk_store.text.decoding import UTF8, blocks, decode, encoding_of

WESTERN = "text,subject\r\nPrefers the café that Zoë’s aunt runs,ada\r\n"
CHINESE = "text,subject\r\n用户偏好靠窗的座位，不喝咖啡。,ada\r\n"
PLAIN = "Likes aisle seats,bob\r\n" * 20_000


def encoding(data):
    return encoding_of(blocks(io.BytesIO(data)))


@pytest.mark.parametrize(
    ("text", "saved_as"),
    [
        *((CHINESE, codec) for codec in ("utf-8-sig", "utf-16", "utf-16-le", "utf-32", "utf-32-be", "gbk")),
        (WESTERN, "cp1252"),
        ("text\r\nDon’t call\r\n", "cp1252"),
        ("text\r\ndéjà vu à Noël\r\n", "cp1252"),
        ("- 喜欢靠窗的座位\n", "gbk"),
        ("- 喜歡靠窗的座位\n", "big5"),
        ("- 窓側の席が好きです\n", "shift_jis"),
        ("- 창가 자리를 좋아합니다\n", "euc-kr"),
        ("茶 is what Ada drinks\n", "utf-16-le"),
        pytest.param(str(list(range(1000))), "utf-16-be", id="digits"),
        pytest.param(PLAIN + WESTERN, "cp1252", id="late-accent"),
        pytest.param(PLAIN + CHINESE, "gbk", id="late-chinese"),
        pytest.param(CHINESE * 5000, "gbk", id="longer-than-the-sample"),
    ],
)
def test_text_is_read_as_it_was_saved(text, saved_as):
    assert decode(text.encode(saved_as)) == text


@settings(derandomize=True, database=None, deadline=None, max_examples=200)
@given(st.text().filter(lambda text: "\0" not in text[:2]))  # that is how UTF-16 begins
def test_valid_utf8_is_read_as_utf8(text):
    assert decode(text.encode()) == text.removeprefix("\ufeff")


@pytest.mark.parametrize("text", [WESTERN, CHINESE, "- é\n- ’\n"])
def test_utf8_stays_utf8_wherever_it_is_cut_or_a_byte_is_damaged(text):
    data = text.encode()
    for at in range(len(data)):
        assert encoding(data[:at]) == UTF8
        assert encoding(data[:at] + b"\xff" + data[at + 1 :]) == UTF8


def test_a_damaged_byte_long_before_the_first_accent_does_not_decide():
    assert encoding(b"caf\xe9,ada\r\n" + (PLAIN + WESTERN).encode()) == UTF8


def test_binary_data_is_read_as_utf8():
    assert encoding(b"SQLite format 3\0" + bytes(range(256)) * 20) == UTF8


def test_utf8_is_read_without_loading_the_detector():
    program = (
        "import sys; from memdesk_store.text.decoding import decode; "
        "decode(b'caf\\xc3\\xa9'); sys.exit('chardet' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0
