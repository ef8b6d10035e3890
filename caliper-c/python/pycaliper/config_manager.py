"""Lets a program choose what is recorded, in the grammar of CALI_CONFIG."""

from __future__ import annotations

import ctypes

from ._library import answer, library, text


class ConfigManager:
    """What has been started and not flushed is written when the process ends."""

    def __init__(self, config: str = "") -> None:
        self._handle = ctypes.byref(ctypes.c_void_p())
        library.cali_ConfigManager_new(self._handle)
        self.add(config)

    def add(self, config: str) -> bool:
        """False if this or an earlier configuration has a mistake."""
        library.cali_ConfigManager_add(self._handle, text(config))
        return not self.error()

    def error(self) -> bool:
        return bool(library.cali_ConfigManager_error(self._handle))

    def error_msg(self) -> str:
        return answer(library.cali_ConfigManager_error_msg_bufferify, self._handle)

    def __repr__(self) -> str:
        """Programs for Caliper print the manager to show its error."""
        return self.error_msg()

    def set_default_parameter(self, key: str, value: str) -> None:
        library.cali_ConfigManager_set_default_parameter(self._handle, text(key), text(value))

    def set_default_parameter_for_config(self, config: str, key: str, value: str) -> None:
        library.cali_ConfigManager_set_default_parameter_for_config(
            self._handle, text(config), text(key), text(value)
        )

    def start(self) -> None:
        library.cali_ConfigManager_start(self._handle)

    def stop(self) -> None:
        library.cali_ConfigManager_stop(self._handle)

    def flush(self) -> None:
        library.cali_ConfigManager_flush(self._handle)

    @staticmethod
    def check(config: str) -> str:
        """The mistake in a configuration, or an empty string."""
        return answer(library.cali_rs_check_config, text(config))

    @staticmethod
    def available_config_specs() -> list[str]:
        return list(_recipes())

    @staticmethod
    def get_documentation_for_spec(name: str) -> str:
        return f"{name}\n {_recipes().get(name, '')}"

    @staticmethod
    def get_config_docstrings() -> list[str]:
        return [ConfigManager.get_documentation_for_spec(name) for name in _recipes()]


def _recipes() -> dict[str, str]:
    lines = answer(library.cali_rs_list_recipes).splitlines()
    return dict(line.split("\t") for line in lines)
