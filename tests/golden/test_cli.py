"""Commands, flags, choices, defaults and EITFLOW_ variables, as `--help` lists them."""

import re

import pytest

COMMANDS = ("demo", "image", "serve", "worker", "replay", "models", "train", "export", "evaluate")


def parse_options(help_text):
    """Return each flag's choices, default, variable and whether it is required."""
    options = {}
    for entry in re.split(r"\n  (?=-)", help_text.partition("\nOptions:")[2])[1:]:
        signature = re.split(r"\s{2,}", entry)[0]
        text = re.sub(r"\s", "", entry)
        option = {"required": bool(re.search(r"[\[;]required]", text))}
        if choices := re.search(r"[<\[](\w+(?:\|\w+)+)[>\]]", signature):
            option["choices"] = dict.fromkeys(choices[1].split("|"), True)
        for key, label in {"default": "default", "variable": "envvar"}.items():
            if match := re.search(rf"[\[;]{label}:([^;\]]+)", text):
                option[key] = match[1]
        for flag in re.findall(r"--[\w-]+", signature):
            options[flag] = option
    return options


@pytest.mark.parametrize("command", COMMANDS)
def test_options(command, run_command, assert_released):
    options = parse_options(run_command(command, "--help"))
    if "--threads" in options:
        del options["--threads"]["default"]  # The machine's core count.
    assert_released(options)


def test_version(run_command):
    assert re.match(r"\d+\.\d+\.\d+", run_command("--version"))
