import asyncio
import os
import pty
import signal

import pytest

from tests.fakes.model import KEY, Say, call, use
from tests.fakes.server import until
from tests.install import COMMAND


class Keyboard:
    """The command on a real pseudo-terminal."""

    async def start(self, install, *arguments, term="dumb"):
        self._master, slave = pty.openpty()
        self._screen = b""
        self.child = await install.spawn(
            COMMAND,
            *arguments,
            env=install.env | {"TERM": term},
            cwd=install.workspace,
            stdin=slave,
            stdout=slave,
            stderr=slave,
            start_new_session=True,
        )
        self._slave = slave
        asyncio.get_running_loop().add_reader(self._master, self._read)

    def _read(self):
        self._screen += os.read(self._master, 65536)

    @property
    def screen(self):
        return self._screen.decode(errors="replace")

    async def answer(self, prompt, keys):
        await until(lambda: prompt in self.screen)
        os.write(self._master, keys.encode())

    async def close(self):
        if self.child.returncode is None:
            self.child.kill()
            await self.child.wait()
        asyncio.get_running_loop().remove_reader(self._master)
        os.close(self._master)
        os.close(self._slave)


@pytest.fixture
async def keyboard():
    yield (made := Keyboard())
    await made.close()


async def test_a_new_user_is_asked_for_a_model_and_then_chats(install, model, keyboard):
    install.env = {name: it for name, it in install.env.items() if "PROVIDER" not in name}
    model.will("OK", use("run_shell", command="touch made"), "All\ndone \x1b[2J")
    model.will(Say("Never", wait=asyncio.Event()))
    await keyboard.start(install)
    await keyboard.answer("URL", f"{model.url}/v1\r")
    await keyboard.answer("API key", f"{KEY}\r")
    await keyboard.answer("name", "some-model\r")
    await keyboard.answer("Where will you talk", "\r")
    await keyboard.answer("/help lists", "make it\r")
    await keyboard.answer("y approves", "y\r")
    await keyboard.answer("done \\x1b[2J", "think\r")
    await model.asked(4)
    keyboard.child.send_signal(signal.SIGINT)
    await keyboard.answer("Stopped.", "/exit\r")
    assert await keyboard.child.wait() == 0
    assert (install.workspace / "made").exists()
    assert keyboard.screen.count("All") == 1
    assert KEY not in keyboard.screen


async def test_plain_mode_prints_a_continued_answer_once_and_no_escape_codes(
    install, model, keyboard
):
    model.will(Say("First line\nSecond li", finish="length"), "ne\nThird line")
    await keyboard.start(install, "--plain", term="xterm")
    await keyboard.answer("/help lists", "go\r")
    await keyboard.answer("Third line", "\x04")
    assert await keyboard.child.wait() == 0
    assert keyboard.screen.endswith("go\r\nFirst line\r\nSecond line\r\nThird line\r\n\r\n")
    assert "\x1b" not in keyboard.screen


async def test_run_asks_at_the_keyboard(install, model, keyboard):
    model.will(use("run_shell", command="touch made"), "Done")
    await keyboard.start(install, "run", "go")
    await keyboard.answer("[y/n]", "y\r")
    assert await keyboard.child.wait() == 0
    assert (install.workspace / "made").exists()


async def test_piped_lines_are_answered_in_turn(install, model):
    model.will(use("run_shell", command="true"), "One", "Two")
    chat = await install.run(stdin="first\n/approve\n/new\nsecond\n")
    assert chat.code == 0
    assert chat.out.index("One") < chat.out.index("New conversation") < chat.out.index("Two")
    assert len(model.heard()) == 1


async def test_a_terminal_session_goes_on_from_the_phone_as_it_was(inside, model, tmp_path):
    (project := tmp_path / "project").mkdir()
    await inside.start()
    options = ("-C", project, "--permissions", "read-only", "--name", "desk")
    assert (await inside.install.run("run", "tortoise", *options)).code == 0
    assert str(project) in await inside.ask("/resume desk")
    assert "read-only" in (await inside.calls(call("write_file", path="f", content="")))[0]
    assert "tortoise" in model.heard()[0]


async def test_serve_leaves_an_interrupted_terminal_session_until_it_is_resumed(inside, model):
    model.will(Say("Never", wait=asyncio.Event()), "Hello", "Finished")
    running = await inside.install.start(
        "run", "go", "--name", "desk", stdin=asyncio.subprocess.DEVNULL
    )
    await model.asked()
    await running.kill()
    assert await inside.ask("hi") == "Hello"
    assert "Resumed" in await inside.ask("/resume desk")
    assert await inside.hears() == "Finished"


async def test_serve_carries_on_a_terminal_session_whose_request_is_approved(inside, model):
    await inside.start()
    model.will(use("run_shell", command="touch made"), "Done")
    assert (await inside.install.run("run", "go")).code == 4
    assert "Nothing is running" not in (await inside.install.run("approve", 1)).out
    await model.asked(2)
    assert (await inside.install.run("run", "--continue")).words == "Done\n"


async def test_what_no_terminal_showed_reaches_the_phone_that_resumes(inside, model):
    await inside.start()
    model.will(use("run_shell", command="true"), "The whole answer")
    await inside.install.run("run", "go", "--name", "desk")
    await inside.install.run("approve", 1)
    await inside.at_rest()
    assert await inside.ask("/resume desk") == "The whole answer"


async def test_looking_in_from_a_terminal_leaves_the_answer_to_the_phone(inside, model):
    model.will(Say("For the phone", wait=(go := asyncio.Event())))
    await inside.say("go")
    await model.asked()
    await (await inside.install.start("--continue")).prints("is on phone")
    go.set()
    assert await inside.hears() == "For the phone"
