"""`cslc`: checks a CSL program, and leaves what `SdkRuntime` needs in the output folder."""
import argparse
import dataclasses
import json
import re
import signal
import sys
import tempfile
from pathlib import Path
from typing import Any

from .native import ARCHITECTURES, HALF_FORMATS, Compilation, Simulator, SimulatorError


def pair(text: str) -> list[int]:
    if not re.fullmatch(r"\d{1,6},\d{1,6}", text):
        raise argparse.ArgumentTypeError(f"expected two numbers such as 4,1, found '{text}'")
    return [int(number) for number in text.split(",")]


def params(text: str) -> list[tuple[str, int]]:
    found = []
    for item in filter(None, text.split(",")):
        match = re.fullmatch(r"\s*(\w+):(\d+)\s*", item)
        if not match or int(match[2]) >= 2**64:
            raise argparse.ArgumentTypeError(f"expected NAME:UNSIGNED_INTEGER, found '{item}'")
        found.append((match[1], int(match[2])))
    return found


def colors(text: str) -> list[tuple[str, int]]:
    if any(number >= 24 for _, number in params(text)):
        raise argparse.ArgumentTypeError(f"a color is from 0 to 23, found '{text}'")
    return params(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="cslc", description=__doc__, allow_abbrev=False)
    add = parser.add_argument
    add("layout", help="the file that holds the layout block")
    add("-o", dest="output", default="out", type=Path, metavar="DIR")
    add("--arch", choices=ARCHITECTURES, default="wse2")
    add("--fabric-dims", type=pair, default=[0, 0], metavar="W,H", help="default: just enough")
    add("--fabric-offsets", type=pair, metavar="X,Y")
    add("--params", type=params, action="extend", default=[], metavar="NAME:VALUE,...")
    add("--colors", type=colors, action="extend", default=[], metavar="NAME:COLOR,...")
    add("--memcpy", action="store_true")
    add("--channels", type=int, choices=range(17), default=1, metavar="K")
    add("--width-west-buf", type=int, choices=range(1000), default=0, metavar="K")
    add("--width-east-buf", type=int, choices=range(1000), default=0, metavar="K")
    add("--import-path", action="append", default=[], metavar="DIR")
    add("--fp16-format", choices=HALF_FORMATS, default="f16")
    add("--warnings-as-errors", action="store_true", help="at run time too")
    add("--max-inlined-iterations", type=int, metavar="N", help="accepted; there is no such limit")
    add("--comptime-func-depth-limit", type=int, metavar="N", help="accepted; has no effect")
    add("-g0", action="store_true", help="accepted; has no effect")
    add("--max-parallelism", type=int, metavar="N", help="accepted; has no effect")
    add("--verbose", action="store_true", help="list the files that were read")
    return parser.parse_args()


def write_json(folder: Path, contents: dict[str, Any]) -> None:
    """Puts no file in place until all are written in full."""
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda caught, _: sys.exit(128 + caught))
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as drafts:
        for name, content in contents.items():
            Path(drafts, Path(name).name).write_text(json.dumps(content, indent=2) + "\n")
        for name in contents:
            (folder / name).parent.mkdir(exist_ok=True)
            Path(drafts, Path(name).name).replace(folder / name)


def main() -> None:
    # Python would hold an interrupt back until the compilation returned.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    arguments = parse_arguments()
    least_offsets = [4 + arguments.width_west_buf, 1] if arguments.memcpy else [0, 0]
    compilation = Compilation(
        layout=arguments.layout,
        arch=arguments.arch,
        fabric_offsets=arguments.fabric_offsets or least_offsets,
        fabric_dims=arguments.fabric_dims,
        buffers=[arguments.width_west_buf, arguments.width_east_buf],
        memcpy=arguments.memcpy,
        fp16_format=arguments.fp16_format,
        strict=arguments.warnings_as_errors,
        params=dict(arguments.params),
        import_paths=arguments.import_path,
        colors=dict(arguments.colors),
        channels=max(arguments.channels, 1),
    )
    try:
        # A failed compilation must not leave an older program to be run in its place.
        (arguments.output / Compilation.FILE).unlink(missing_ok=True)
        simulator = Simulator(compilation)
        sys.stdout.write(simulator.take("Log"))
        simulator.print_warnings()
        compilation.sources = simulator.sources()
        shown = {kind: {name: str(value) for name, value in values.items()}
                 for kind, values in [("params", compilation.params),
                                      ("colors", compilation.colors)]}
        write_json(arguments.output, {"out.json": shown,
                                      Compilation.FILE: dataclasses.asdict(compilation)})
    except SimulatorError as error:
        sys.exit(str(error))
    except OSError as error:
        sys.exit(f"cslc: error: cannot write {arguments.output}: {error.strerror}")
    if arguments.verbose:
        print("cslc: compiled", ", ".join(compilation.sources))


if __name__ == "__main__":
    main()
