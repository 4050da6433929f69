"""The server at the far end of `ssh HOST anchor-ls`, with no access to the edited file."""

import os
import shutil
import socket
import subprocess
import unittest

import story
from neovim import ENABLE, Neovim
from story import WORD

# Started by root, sshd wants an account and an empty folder of its own. They exist only in a
# private mount namespace, so the machine is left as it was.
AS_ROOT = """
{ cat /etc/passwd; echo 'sshd:x:65533:65533::/var/empty:/bin/false'; } > passwd
mount --bind passwd /etc/passwd
mount -t tmpfs -o mode=755 tmpfs /var
mkdir /var/empty
exec "$@"
"""


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


class Ssh(unittest.TestCase):
    def setUp(self) -> None:
        self.nvim = Neovim(self)
        self.log = self.nvim.write("sshd.log", "")

    def start_sshd(self) -> str:
        """Returns the client's configuration file, in which the host is called `far`."""
        nvim, home, port = self.nvim, self.nvim.home, free_port()
        for key in ("host", "user"):
            nvim.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key)
        nvim.write("known_hosts", f"[127.0.0.1]:{port} {(home / 'host.pub').read_text()}")
        # Only the far side is told of a model.
        model = nvim.env["ANCHOR_LS_MODEL"]
        nvim.remove_models()
        far_env = {
            "PATH": nvim.env["PATH"],
            "HOME": str(home),
            "ANCHOR_LS_MODEL": model,
            **{key: nvim.env[key] for key in ["ANCHOR_LS_THREADS"] if key in nvim.env},
        }
        config = f"""
            ListenAddress 127.0.0.1:{port}
            HostKey "{home}/host"
            AuthorizedKeysFile "{home}/user.pub"
            AuthenticationMethods publickey
            DisableForwarding yes
            StrictModes no
            PidFile none
            SetEnv {" ".join(f'"{key}={value}"' for key, value in far_env.items())}
        """
        # sshd insists on being started by its full path.
        command = [str(shutil.which("sshd")), "-D", "-E", str(self.log)]
        command += ["-f", str(nvim.write("sshd_config", config))]
        if os.geteuid() == 0:
            command = ["unshare", "--mount", "sh", "-ec", AS_ROOT, "sh", *command]
        sshd = self.enterContext(subprocess.Popen(command, cwd=home))
        self.addCleanup(sshd.terminate)
        nvim.wait("sshd", lambda: sshd.poll() is not None or "listening" in self.log.read_text())
        self.assertIsNone(sshd.poll(), self.log.read_text())

        client_config = f"""
            Host far
            HostName 127.0.0.1
            Port {port}
            IdentityFile "{home}/user"
            IdentitiesOnly yes
            IdentityAgent none
            UserKnownHostsFile "{home}/known_hosts"
            BatchMode yes
        """
        return str(nvim.write("ssh_config", client_config))

    def test_a_completion_over_ssh(self) -> None:
        nvim = self.nvim
        remote = f"""
            vim.lsp.config('anchor_ls', {{
              cmd = {{ 'ssh', '-F', [[{self.start_sshd()}]], 'far', 'anchor-ls' }},
              root_dir = '/no such project',
              on_exit = vim.schedule_wrap(function(code) vim.g.exit = code end),
              -- On another machine, the editor's process id names no process.
              before_init = function(params) params.processId = 2147483647 end,
            }})
        """
        nvim.launch("/no such project/größe.py", ENABLE + remote)
        nvim.attached("anchor_ls")
        nvim.keys(f"i{story.SIGNATURE}<CR>{story.DOCSTRING}<Esc>?{WORD}<CR>gzz")
        nvim.see_anchors({WORD: "AnchorLsAnchor"})
        nvim.keys("o")
        nvim.suggestion()
        nvim.keys("<Tab><Esc>")
        self.assertTrue(story.sorts_descending(nvim.text()), nvim.text())
        self.assertIn("Accepted publickey", self.log.read_text())

        # ssh reports the far command's exit status.
        nvim.lua("vim.lsp.get_clients()[1]:stop()")
        self.assertEqual(nvim.until("vim.g.exit and { vim.g.exit }"), [0])
