"""A person's git repository, with work in progress."""

import subprocess


def git(folder, *arguments):
    identity = ("-c", "user.name=Test", "-c", "user.email=test@example.org")
    return subprocess.check_output(["git", *identity, *arguments], cwd=folder, text=True)


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def make_repository(folder):
    ignored = ".venv\nnode_modules\n*.log\n"
    write(folder, {".gitignore": ignored, "list.txt": "one\n", "staged.txt": "", "dirty.txt": ""})
    git(folder, "init", "-q")
    git(folder, "add", ".")
    git(folder, "commit", "-qm", "Begin")
    write(folder, {"staged.txt": "staged\n", "dirty.txt": "dirty\n", "untracked.txt": "new\n"})
    git(folder, "add", "staged.txt")


def history(folder):
    """Every byte of the branches, the index and the objects."""
    return {it: it.read_bytes() for it in (folder / ".git").rglob("*") if it.is_file()}
