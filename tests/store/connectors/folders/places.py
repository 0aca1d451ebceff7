"""A small repository and a memory folder, as a developer would have them."""

import subprocess


class Repo:
    def __init__(self, path):
        self.path = path
        path.mkdir(parents=True)
        self.git("init", "--quiet")

    def git(self, *arguments):
        command = ["git", "-c", "user.name=Robin", "-c", "user.email=robin@example.com", *arguments]
        return subprocess.run(
            command, cwd=self.path, check=True, capture_output=True, text=True
        ).stdout.strip()

    def commit(self, files):
        """Write these files, remove those that are None, and return the commit's short id."""
        for name, text in files.items():
            file = self.path / name
            file.parent.mkdir(parents=True, exist_ok=True)
            file.unlink() if text is None else file.write_text(text)
        self.git("add", "--all")
        self.git("commit", "--quiet", "--message", "Work")
        return self.git("rev-parse", "--short=7", "HEAD")


def shop(path):
    """A repository in whose newest commit files, symbols and scripts were renamed or removed."""
    repo, billing = Repo(path), "def charge_card(order):\n    return order.total\n"
    repo.commit(
        {
            ".gitignore": "*.local.py\nout/\n",
            "src/billing.py": billing,
            "src/coupons.py": "RATE = 3\n",
            "app/(shop)/[id]/page.tsx": "export default 1\n",
            "src/cart.py": "def add_item(cart):\n    pass\n\n\n\ndef empty_cart(cart):\n    cart.clear()\n",
            "package.json": '{"scripts": {\n"test:unit": "vitest",\n"build": "vite build"\n}}\n',
        }
    )
    repo.tidied = repo.commit(
        {
            "src/billing.py": None,
            "src/payments.py": billing,
            "src/coupons.py": None,
            "app/(shop)/[id]/page.tsx": None,
            "src/cart.py": "def add_line(cart):\n    pass\n\n\n",
            "package.json": '{"scripts": {\n"test:fast": "vitest",\n"build": "vite build"\n}}\n',
        }
    )
    return repo


def memory_folder(path, **topics):
    """A Claude Code folder with one file for each topic, and an index of them."""
    path.mkdir(parents=True, exist_ok=True)
    for name, text in topics.items():
        (path / f"{name}.md").write_text(f"---\nname: {name}\ntype: project\n---\n\n{text}\n")
    (path / "MEMORY.md").write_text("".join(f"- [{name}]({name}.md)\n" for name in topics))
    return path


def by_file(desk, **where):
    """The memories, by the names of their files."""
    return {m.source.path.rpartition("/")[2].removesuffix(".md"): m for m in desk.list(**where) if m.source}


def reasons(memory, kind="outdated"):
    return [flag.reason for flag in memory.flags if flag.kind == kind]
