"""How well the model that the environment names checks and extracts."""

import argparse
from contextlib import nullcontext
from pathlib import Path

from tests.benchmarks.model import calibration, conflicts, day, extraction, pairs
from tests.benchmarks.model.answers import kept_in


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks.model", description=__doc__)
    commands = parser.add_subparsers(required=True)

    def command(name, module):
        own = commands.add_parser(name, help=module.__doc__.splitlines()[0])
        own.set_defaults(measure=module.measure)
        own.add_argument("--answers", type=Path, help="a file in which to keep the model's answers")
        return own

    command("calibrate", calibration)
    command("pairs", pairs)
    command("day", day).add_argument("--routine", type=int, help="only so many of the routine proposals")
    own = command("conflicts", conflicts)
    own.add_argument("--locomo", type=Path, required=True)
    own.add_argument("--size", type=int, default=100, help="how many observations")
    own = command("extraction", extraction)
    own.add_argument("--locomo", type=Path, required=True)
    own.add_argument("--turns", type=int, help="how many of each conversation's first session")

    options = vars(parser.parse_args())
    measure, answers = options.pop("measure"), options.pop("answers")
    with kept_in(answers) if answers else nullcontext():
        measure(**options)


if __name__ == "__main__":
    main()
