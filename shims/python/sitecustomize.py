"""Makes `multiprocessing` work in the Linux sandbox, which blocks Unix sockets.

Managers and listeners use the sandbox's own loopback instead, as they do where there are no Unix sockets at all. The
fork server cannot, so `spawn` stands in for it: both start each worker from a clean interpreter.
"""

import os
import sys


def _use_loopback(connection):
    connection.default_family = "AF_INET"


def _spawn_for_fork_server(context):
    fork_server, spawn = context._concrete_contexts["forkserver"], context._concrete_contexts["spawn"]
    context._concrete_contexts["forkserver"] = spawn
    if context._default_context._default_context is fork_server:
        context._default_context._default_context = spawn


_ADJUSTMENTS = {"multiprocessing.connection": _use_loopback, "multiprocessing.context": _spawn_for_fork_server}


class _AdjustOnImport:
    """Importing the modules here instead would slow the start of every Python program."""

    @staticmethod
    def find_spec(name, path=None, target=None):
        if name not in _ADJUSTMENTS:
            return None
        from importlib.machinery import PathFinder

        spec = PathFinder.find_spec(name, path)
        if spec is not None:
            load = spec.loader.exec_module

            def load_and_adjust(module):
                load(module)
                if module.__name__ == name:
                    _ADJUSTMENTS[name](module)

            spec.loader.exec_module = load_and_adjust
        return spec


def _run_hidden_sitecustomize():
    """This file stands before the installation's own, if it has one."""
    this = sys.modules.pop(__name__)
    sys.path[:] = [folder for folder in sys.path if folder != os.path.dirname(__file__)]
    try:
        __import__(__name__)
    except ImportError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, this)


if sys.version_info[0] >= 3:
    sys.meta_path.insert(0, _AdjustOnImport)
    _run_hidden_sitecustomize()
