"""The installed command in a real terminal: a tmux server of its own."""

import asyncio
import shlex
import tempfile
import time

import psutil

from tests.install import COMMAND
from tests.processes import all_dead


class Tmux:
    def __init__(self, install):
        self.install = install
        self._folder = tempfile.TemporaryDirectory()  # a socket's path must be short

    async def start(self, width, height, *arguments, command=(COMMAND,)):
        """When the command ends, the screen says how, and whether the line settings are back."""
        script = (
            f"before=$(stty -g); {shlex.join([*command, *arguments])}; code=$?; "
            '[ "$before" = "$(stty -g)" ] && echo "restored, exit $code"; exec sleep 600'
        )
        size, folder = ("-x", width, "-y", height), self.install.workspace
        options = ("set", "-g", "status", "off", ";", "set", "-g", "escape-time", "0", ";")
        await self.tell(*options, "new-session", "-d", *size, "-c", folder, "sh", "-c", script)

    async def tell(self, *arguments, stdin=b""):
        child = await asyncio.create_subprocess_exec(
            *(
                "tmux",
                "-u",
                "-f",
                "/dev/null",
                "-S",
                f"{self._folder.name}/tmux",
                *map(str, arguments),
            ),
            env=self.install.env,
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
        )
        return (await child.communicate(stdin))[0].decode()

    async def fact(self, names):
        """Such as `cursor_x cursor_y`."""
        form = " ".join(f"#{{{it}}}" for it in names.split())
        return [int(it) for it in (await self.tell("display", "-p", form)).split()]

    async def screen(self):
        return await self.tell("capture-pane", "-p")

    async def shows(self, *texts, cursor=None):
        """Wait for all of them at once, since a look may fall in the middle of a frame."""
        deadline = time.monotonic() + 30
        while True:
            screen = await self.screen()
            is_placed = not cursor or await self.fact("cursor_x cursor_y") == cursor
            if is_placed and all(it in screen for it in texts):
                return screen
            assert time.monotonic() < deadline, f"waited for {texts}, {cursor}:\n{screen}"
            await asyncio.sleep(0.05)

    async def type(self, text):
        await self.tell("send-keys", "-l", "--", text)

    async def press(self, *keys):
        await self.tell("send-keys", *keys)

    async def paste(self, text):
        await self.tell("load-buffer", "-", ";", "paste-buffer", "-p", stdin=text.encode())

    async def processes(self):
        return [it for pid in await self.fact("pane_pid") for it in psutil.Process(pid).children()]

    async def close(self):
        """As a window is closed: its command is hung up on, and must end by itself."""
        running = await self.processes()
        await self.tell("kill-server")
        self._folder.cleanup()
        await all_dead(*running)
