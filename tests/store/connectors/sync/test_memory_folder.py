import pytest

from memdesk_store.connectors.sync.memory_folder import remove_copy, write_topic
from memdesk_store.connectors.sync.text_file import TextFile
from memdesk_store.core.errors import ConflictError, InputError
from tests.store.connectors.samples import TEA, write, write_tree
from tests.support import remember


def test_a_new_topic_and_its_index_line_are_read_back_as_one_memory(desk, tmp_path):
    text = 'Say "no": [[always]].\n\nMore.'
    assert write_topic(tmp_path / "memory", "say no.md", text, type="feedback")
    desk.import_(tmp_path / "memory")
    [memory] = desk.list()
    assert (memory.text, memory.details["type"]) == (text, "feedback")
    assert memory.details["index"] == '[say no](say%20no.md) — Say "no": always.'


def test_writing_a_topic_again_changes_its_words_and_adds_no_line(tmp_path):
    for text in ("Gin.", TEA):
        write_topic(tmp_path, "a.md", text)
    assert (tmp_path / "MEMORY.md").read_text() == f"- [a](a.md) — {TEA}\n"
    assert "Gin" not in (tmp_path / "a.md").read_text()


def test_in_a_full_index_the_line_goes_where_it_is_loaded(tmp_path):
    index = write(tmp_path / "MEMORY.md", "# Index\n" + "- Old\n" * 200)
    assert write_topic(tmp_path, "a.md", TEA)
    assert index.read_text().split("\n")[:3] == ["# Index", f"- [a](a.md) — {TEA}", "- Old"]


@pytest.mark.parametrize("name", ["../a.md", "MEMORY.md", "a.sh"])
def test_a_name_cannot_leave_the_folder(tmp_path, name):
    with pytest.raises(InputError):
        write_topic(tmp_path / "memory", name, TEA)


@pytest.mark.parametrize(("name", "line"), [("a.md", "- [B](b.md) — bee\n"), ("b.md", "- [A](a.md) — ay\n")])
def test_a_shared_index_line_keeps_its_other_links(tmp_path, name, line):
    write_tree(tmp_path, {"a.md": "Old.", "b.md": "Old.", "MEMORY.md": "- [A](a.md) — ay, [B](b.md) — bee\n"})
    remove_copy(tmp_path, name, "Old.")
    assert (tmp_path / "MEMORY.md").read_text() == line


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_a_file_keeps_every_other_byte_its_mode_and_its_link(tmp_path, encoding):
    path = write(tmp_path / "a.md", "one \r\ntwo\n茶\rfour".encode(encoding))
    path.chmod(0o640)
    (tmp_path / "link.md").symlink_to(path)
    file = TextFile(tmp_path / "link.md")
    file.splice(1, 2, ["2", "II"])
    file.save()
    assert path.read_bytes() == "one \r\n2\r\nII\n茶\rfour".encode(encoding)
    assert (path.stat().st_mode & 0o777, (tmp_path / "link.md").is_symlink()) == (0o640, True)


@pytest.mark.parametrize(("line", "encoding"), [("Zoë’s café", "cp1252"), ("喜欢靠窗的座位", "gbk")])
def test_a_file_keeps_its_code_page(tmp_path, line, encoding):
    file = TextFile(write(tmp_path / "a.md", f"{line}\r\nold\r\n".encode(encoding)))
    file.splice(1, 2, [f"{line}!"])
    file.save()
    assert file.path.read_bytes() == f"{line}\r\n{line}!\r\n".encode(encoding)


def test_text_that_a_code_page_lacks_is_refused(tmp_path):
    saved = "Zoë’s café\n".encode("cp1252")
    file = TextFile(write(tmp_path / "a.md", saved))
    file.splice(1, 1, ["茶"])
    with pytest.raises(InputError, match="saved as cp1252"):
        file.save()
    assert file.path.read_bytes() == saved


@pytest.mark.parametrize("finish", [TextFile.save, TextFile.delete])
def test_a_file_that_changed_meanwhile_is_left_as_it_is(tmp_path, finish):
    file = TextFile(write(tmp_path / "a.md", "one\n"))
    file.splice(0, 1, ["ours"])
    write(file.path, "theirs\n")
    with pytest.raises(ConflictError):
        finish(file)
    assert (file.path.read_text(), list(tmp_path.iterdir())) == ("theirs\n", [file.path])


def test_a_copy_of_a_memory_of_ours_is_not_imported(desk, tmp_path):
    write_topic(tmp_path / "memory", f"memdesk-{remember(desk, TEA).id}.md", TEA)
    assert desk.import_(tmp_path / "memory").new == 0
