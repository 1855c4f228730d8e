"""Skills on disk, as their authors would write them."""


def skill(root, name, description="Does a thing.", body="Follow these steps.", **metadata):
    (folder := root / name).mkdir(parents=True, exist_ok=True)
    extra = "".join(f"\n  {key}: {value}" for key, value in metadata.items())
    front = f"name: {name}\ndescription: {description}" + (extra and f"\nmetadata:{extra}")
    (folder / "SKILL.md").write_text(f"---\n{front}\n---\n{body}\n")
    return folder


def many(root, count):
    for number in range(count):
        about = f"Prepares report {number} for the team. Use it when that report is asked for. " * 3
        folder = skill(
            root, f"report-{number}", about, "A step.\n" * 600, triggers=f"word{number}x"
        )
        (folder / "notes.md").write_text("Details.")
