"""Through the installed command, with real kills."""

from subprocess import DEVNULL

from tests.fakes.model import use
from tests.fakes.server import until


async def test_diff_undo_and_redo_from_the_command_line(work, install, model, cli):
    work.write({"a": "one\n"})
    model.will(use("run_shell", command="rm -rf ./*"), "Finished")
    await install.run("run", "go")
    assert "-one" in (await cli("diff")).out
    undone = await cli("undo")
    assert (undone.code, work.text("a")) == (0, "one\n")
    assert "Restored:\n  a" in undone.out
    assert "Removed:\n  a" in (await install.run("run", "--continue", "/redo")).out


async def test_a_turn_that_was_killed_is_undone_once_that_is_approved(work, install, model, cli):
    work.write({"a": "1"})
    model.will(use("run_shell", command="rm a; sleep 60"))
    running = await install.start("run", "go", stdin=DEVNULL)
    await until(lambda: not work.state())
    await running.kill()
    await cli("stop")
    asked = await cli("undo")
    assert (asked.code, work.state()) == (4, {})
    assert "athlete approve 1" in asked.err
    assert "Restored:\n  a" in (await cli("approve", 1)).out


async def test_an_undo_that_is_killed_half_way_is_finished(work, inside, install, tmp_path):
    work.write({"folder/old": "1", "file": "2"})
    before = work.state()
    await work.turn("rm -r folder file; mkdir file; touch file/new")
    await inside.close()

    # This git kills its caller after the removals, as the old contents are asked for.
    (tools := tmp_path / "tools").mkdir()
    path = install.env["PATH"]
    killer = f'#!/bin/sh\n[ "$3" = cat-file ] && kill -9 $PPID\nPATH={path} exec git "$@"\n'
    (tools / "git").write_text(killer)
    (tools / "git").chmod(0o755)
    install.env["PATH"] = f"{tools}:{path}"
    assert ((await install.run("undo")).code, work.state()) == (-9, {})

    install.env["PATH"] = path
    await inside.start()
    assert "Restored:\n  file\n  folder/old" in await inside.hears()
    assert work.state() == before
