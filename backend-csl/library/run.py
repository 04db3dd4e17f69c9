"""Runs the kernel in this folder on arrays in .npy files, with the Cerebras SDK 2.10.

usage: python3   run.py --compile [--cmaddr IP:PORT] [--fabric WxH] NAME=VALUE...
       cs_python run.py           [--cmaddr IP:PORT] [--output DIR] NAME=VALUE...

Give each argument of the kernel as NAME=FILE.npy or NAME=NUMBER, the same in both commands.
The first picks a block for each PE and calls cslc. The second runs the kernel, saves the arrays
that it wrote as DIR/NAME.npy, and prints its results.

For a real system, give --cmaddr to both. On a Wafer-Scale Cluster, run both with python3 and
--appliance. With neither, the kernel runs on the SDK's simulator.
"""
import argparse
import ast
import collections
import io
import itertools
import json
import operator
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, Callable, Dict, List, NoReturn, Tuple

import numpy as np

sys.dont_write_bytecode = True
import appliance  # noqa: E402
import device  # noqa: E402
import recipes  # noqa: E402

FOLDER = Path(__file__).resolve().parent
KERNEL = json.loads((FOLDER / "kernel.json").read_text(encoding="utf-8-sig"))
RULES = dict(re.findall(r"^(\w+) = (.*)", (FOLDER / "mapping.txt").read_text("utf-8-sig"), re.M),
             bytes=KERNEL["bytes"], cycles=KERNEL["cycles"])
# Stands in the output folder of a program that was compiled for a simulator's small fabric.
FOR_SIMULATOR = "for-simulator"
IN_CONTAINER = "SINGULARITY_CONTAINER" in os.environ or "APPTAINER_CONTAINER" in os.environ
CONTAINED = "the SDK's container sees only the working folder"
TYPES = {"i1": "bool", "i8": "int8", "i16": "int16", "i32": "int32", "i64": "int64",
         "f16": "float16", "f32": "float32", "f64": "float64"}
OPERATORS = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul}


def fail(message: str) -> NoReturn:
    sys.exit(f"run.py: {KERNEL['name']}: error: {message}")


def numbers_wanted() -> List[str]:
    """The user's own variables, and the scalars that don't follow from those."""
    names = [name for entry in KERNEL["scalars"] for name in
             (recipes.variables_of(entry["recipe"]) if "recipe" in entry else [entry["name"]])]
    return list(dict.fromkeys(names))


def to_words(cells: Any, kind: str) -> List[Any]:
    """A PE holds a double as an f32 or a pair of them, and any other cell as its bits."""
    if kind in ("f32", "f64"):
        with np.errstate(all="ignore"):
            high = cells.astype(np.float32)
            low = np.where(np.isfinite(high), cells - high, 0).astype(np.float32)
        return [half.view(np.int32) for half in (high, low)][:words_of(kind)]
    words = (cells.view(np.int16) if kind == "f16" else cells).astype(np.int32)
    if kind == "i64" and (words != cells).any():
        fail("an array of 64-bit integers has a value that does not fit 32 bits")
    return [words]


def words_of(kind: str) -> int:
    return 2 if kind == "i64" or (kind == "f64" and KERNEL["pairs"]) else 1


def from_words(words: List[Any], kind: str) -> Any:
    first = words[0]
    if kind in ("f32", "f64"):
        high, low = first.view(np.float32).astype(TYPES[kind]), words[-1].view(np.float32)
        return high if len(words) == 1 else np.where(low == 0, high, high + low)
    return first.astype(np.int16).view(np.float16) if kind == "f16" else first.astype(TYPES[kind])


def check_range(name: str, doubles: Any) -> None:
    size = abs(doubles[np.isfinite(doubles) & (doubles != 0)])
    largest = 2.0**115 if KERNEL["pairs"] else float(np.finfo(np.float32).max)
    for value in size[(size <= 2.0**-150) | (size > largest)][:1]:
        fail(f"{name} holds {value:.2e}, which is outside the range of a double on the wafer, "
             f"1e-45 to {largest:.0e}")


def symbols_of(buffer: Any) -> List[str]:
    return [buffer[member] for member in ("symbol", "low") if member in buffer]


class Launch:
    """One call of the kernel: its arguments, and the variables of kernel.json's formulas."""

    def __init__(self, assignments: List[str]) -> None:
        given = dict(text.rpartition("=")[::2] for text in assignments)
        wanted = [entry["name"] for entry in KERNEL["fields"]] + numbers_wanted()
        for name in sorted(set(given) - {*wanted, *(entry["name"] for entry in KERNEL["scalars"])}):
            fail(f"the kernel has no argument '{name}'; it has {', '.join(wanted)}")
        self.scalars = [self.read_scalar(entry, given) for entry in KERNEL["scalars"]]
        self.fields = [self.read_field(entry, given) for entry in KERNEL["fields"]]
        self.lower = [entry.get("lower", [0] * entry["rank"]) for entry in KERNEL["fields"]]
        self.variables = dict(generation=int(KERNEL["target"][-1]), folds=KERNEL["folds"],
                              can_stream=KERNEL["can_stream"], refused_bytes=0,
                              period=KERNEL.get("pieces", {}).get("period", 1), first_step=0)
        self.functions: Dict[str, Callable[..., int]] = {
            "min": min, "max": max, "div": recipes.divide, "less": lambda a, b: int(a < b),
            "rem": recipes.remainder, "pick": lambda c, a, b: a if c else b,
            "scalar": lambda n: self.scalars[n], "lower": lambda n, d: self.lower[n][d],
            "upper": lambda n, d: self.lower[n][d] + self.fields[n].shape[d],
            "cell": self.cell_of_table,
        }
        self.trees: Dict[str, Any] = {}
        steps = self(KERNEL["pieces"]["steps"]) if "pieces" in KERNEL else 0
        self.variables.update(steps=steps, end_step=steps)
        self.check_bounds()
        self.measure_grid()
        self.items = [self.measure_items(entry) for entry in KERNEL["lists"]]

    @staticmethod
    def read_scalar(entry: Any, given: Dict[str, str]) -> int:
        """A scalar follows from the user's variables, unless it is given in their place."""
        kind, text = entry["type"], given.get(entry["name"], "")
        try:
            if "recipe" in entry and (not text or entry["name"] in numbers_wanted()):
                text = repr(np.array(recipes.follow(entry["recipe"], given)).item())
        except (KeyError, ValueError) as error:
            fail(f"give {error.args[0]}=NUMBER")
        try:
            if kind[0] == "i":
                return int(np.array(int(text)).astype(TYPES[kind]))
            value = np.array([float(text)], TYPES[kind])
            if kind == "f64":
                check_range(entry["name"], value)
            words = np.concatenate(to_words(value, kind))
            return int(words.view(np.int64 if len(words) == 2 else np.int32)[0])
        except (ValueError, OverflowError):
            fail(f"give {entry['name']}=NUMBER, of type {kind}")

    @staticmethod
    def read_field(entry: Any, given: Dict[str, str]) -> Any:
        name, kind = entry["name"], np.dtype(TYPES[entry["type"]])
        shape = tuple(b - a for a, b in zip(entry.get("lower", []), entry.get("upper", [])))
        if name not in given and entry.get("scratch"):
            return np.zeros(shape, kind)
        try:
            cells = np.load(given[name])
        except (KeyError, OSError, ValueError) as error:
            fail(f"give {name}=FILE.npy ({error})" + (f"; {CONTAINED}" if IN_CONTAINER else ""))
        if cells.dtype.kind == "u":
            kind = np.dtype(kind.name.replace("int", "uint"))
        if cells.dtype != kind or cells.ndim != entry["rank"] or (shape and cells.shape != shape):
            fail(f"{name} must be an array of {kind} with " +
                 (f"the shape {shape}" if shape else f"{entry['rank']} dimensions"))
        if kind == np.float64:
            check_range(name, cells)
        return cells

    def cell_of_table(self, number: int, *subscripts: int) -> int:
        cell = tuple(np.subtract(subscripts, self.lower[number]))
        inside = all(0 <= index < size for index, size in zip(cell, self.fields[number].shape))
        return int(self.fields[number][cell]) if inside else 0

    def __call__(self, formula: str) -> int:
        def evaluate(node: Any) -> int:
            if isinstance(node, ast.BinOp):
                return int(OPERATORS[type(node.op)](evaluate(node.left), evaluate(node.right)))
            if isinstance(node, ast.UnaryOp):
                return -evaluate(node.operand)
            if isinstance(node, ast.Name):
                return self(RULES[node.id]) if node.id in RULES else self.variables[node.id]
            if hasattr(node, "func"):
                return self.functions[node.func.id](*map(evaluate, node.args))
            return int(ast.literal_eval(node))

        if formula not in self.trees:
            self.trees[formula] = ast.parse(formula, mode="eval").body
        return evaluate(self.trees[formula])

    def check_bounds(self) -> None:
        for buffer in KERNEL["buffers"]:
            number = buffer["field"]
            for box in buffer["touched"]:
                if box["masked"] or self(box["if_positive"]) <= 0:
                    continue
                for dim, (lower, upper) in enumerate(box["cells"]):
                    first = self.lower[number][dim]
                    if self(lower) < first or self(upper) > first + self.fields[number].shape[dim]:
                        fail(f"{KERNEL['fields'][number]['name']} needs the cells {self(lower)} "
                             f"to {self(upper) - 1} in dimension {dim}")

    def measure_grid(self) -> None:
        for number, name in enumerate("xyz"):
            axis = KERNEL["axes"][number] if number < len(KERNEL["axes"]) else {}
            covers = [(self(a), self(b)) for a, b in axis.get("covers", []) if self(a) < self(b)]
            lower = min((a for a, _ in covers), default=0)
            upper = max((b for _, b in covers), default=1)
            self.variables.update({f"origin_{name}": lower, f"extent_{name}": upper - lower})
            tori = [(self(a), self(b)) for a, b in axis.get("tori", []) if self(a) < self(b)]
            if covers and any(torus != (lower, upper) for torus in tori):
                fail(f"along {name}, the subscripts must wrap round the whole grid")

    def measure_items(self, entry: Any) -> Any:
        """For each item and axis, the least and the greatest of its cells within the grid."""
        cells = []
        for self.variables["item"] in range(*map(self, entry["items"])):
            along = [[self(cell) for cell in formulas] or [0] for formulas in entry["cells"]]
            cells.append([(min(values), max(values)) for values in along])
        origin, extent = ([[self(f"{name}_{axis}")] for axis in "xy"]
                          for name in ("origin", "extent"))
        return np.clip(np.array(cells, np.int64).reshape(-1, 2, 2) - origin, 0,
                       np.subtract(extent, 1))

    def deal_items(self) -> None:
        """Gives each item, with the span of its blocks, to every block in that span."""
        self.dealt: List[Dict[Any, List[List[int]]]] = []
        for number, cells in enumerate(self.items):
            self.dealt.append(collections.defaultdict(list))
            spans = cells // [[self("block_x")], [self("block_y")]]
            for item, ((west, east), (north, south)) in enumerate(spans.tolist()):
                for block in itertools.product(range(west, east + 1), range(north, south + 1)):
                    self.dealt[-1][block].append([item, west, east, north, south])
            self.variables[f"slots_{number}"] = max(map(len, self.dealt[-1].values()), default=1)

    def slots(self, number: int) -> Any:
        """A list's entries on each PE. The item is -1 where a slot is empty."""
        width = self("width")
        entries = np.full((self("height"), width, self(f"slots_{number}"), 5), -1, np.int32)
        for (x, y), own in self.dealt[number].items():
            if KERNEL["folds"]:
                y, x = divmod(x, width)
                x = width - 1 - x if y % 2 else x
            entries[y, x, :len(own)] = own
        return entries

    def list_image(self, number: int) -> Any:
        entries = self.slots(number)[..., :5 if KERNEL["lists"][number]["spans"] else 1]
        counts = (entries[..., 0] >= 0).sum(2, np.int32, keepdims=True)
        return np.concatenate([counts, entries.reshape(*entries.shape[:2], -1)], 2)

    def choose_mapping(self) -> None:
        """Searches as mapping.txt says."""
        options: List[Any] = []

        def consider_block() -> bool:
            before = len(options)
            self.deal_items()
            for self.variables["streams"] in range(self("may_stream"), -1, -1):
                self.variables["by_rows"] = 0
                self.variables["by_rows"] = 1 - self("fits")
                if self("fits"):
                    options.append((self("crowd"), self("cycles"), self("pes"), len(options),
                                    dict(self.variables)))
            return len(options) > before

        self.variables.update(block_x=self("first_block_x"), piece=self("period"))
        while self("block_x"):
            self.variables["block_y"] = self("first_block_y")
            while self("block_y") and consider_block():
                self.variables["block_y"] = self("next_block_y")
            self.variables["block_x"] = self("next_block_x")
        if not options:
            fail("not enough PE memory, even for the smallest block; use fewer cells or more PEs")
        self.variables = min(options)[-1]
        self.variables["least_bytes"] = self("bytes")
        lengths = range(self("period"), self("pe_bytes"), self("period"))
        low, high = 0, len(lengths) - 1
        while low < high:
            middle = (low + high + 1) // 2
            self.variables["piece"] = lengths[middle]
            low, high = (middle, high) if self("piece_suits") else (low, middle - 1)
        self.variables["piece"] = lengths[low]

    def params(self) -> Dict[str, int]:
        values = {param["name"]: self(param["value"]) for param in KERNEL["params"]}
        for param in KERNEL["params"]:
            if not 0 <= values[param["name"]] <= param["limit"]:
                fail(f"{param['name']} would be {values[param['name']]}, and its limit is "
                     f"{param['limit']}")
        return values

    def arguments(self) -> Any:
        words = []
        for word in KERNEL["arguments"]:
            value = self(word["value"])
            if word["part"] == "whole" and not -2**31 <= value < 2**31:
                fail(f"{value} does not fit the wafer's 32-bit integers")
            words.append(value >> 32 if word["part"] == "high" else value)
        image = np.array(words, np.int64).astype(np.int32)
        return np.broadcast_to(image, (self("height"), self("width"), len(words)))

    def locate(self, buffer: Any) -> Tuple[Tuple[Any, ...], Any, Any]:
        """For each word of a buffer on each PE: its cell, whether that exists, and is the PE's."""
        dims, number = buffer["dims"], buffer["field"]
        y, x, *local = np.ogrid[tuple(slice(self(size)) for size in
                                      ["height", "width"] + [dim["length"] for dim in dims])]
        if KERNEL["folds"]:
            x = y * self("width") + np.where(y % 2, self("width") - 1 - x, x)
        blocks = [self("block_x"), self("block_y"), self("extent_z")]
        cells, exists, owned = [], x + y >= 0, x + y >= 0
        for dim, index, first, size in zip(dims, local, self.lower[number],
                                           self.fields[number].shape):
            cell = self(dim["first"]) + index
            if "axis" in dim:
                block = blocks[dim["axis"]]
                cell = cell + (x, y, 0)[dim["axis"]] * block
                owned = owned & (index >= self(dim["halo"])) & (index < self(dim["halo"]) + block)
            if "list" in dim:
                items = self.slots(dim["list"])[..., 0]
                items = items.reshape(items.shape[:2] + index.shape[2:])
                cell = self(dim["first"]) + self(KERNEL["lists"][dim["list"]]["items"][0]) + items
                exists = exists & (items >= 0)
            if "torus" in dim:
                lower, upper = map(self, dim["torus"])
                cell = lower + (cell - lower) % max(upper - lower, 1)
            exists = exists & (cell >= first) & (cell < first + size)
            cells.append(cell - first)
        exists, owned, *cells = np.broadcast_arrays(exists, owned, *cells)
        return tuple(cells), exists, owned

    def scatter(self, buffers: List[Any]) -> Dict[str, Any]:
        images = {}
        for buffer in buffers:
            cells, exists, _ = self.locate(buffer)
            values = self.fields[buffer["field"]][tuple(cell[exists] for cell in cells)]
            kind = KERNEL["fields"][buffer["field"]]["type"]
            for symbol, words in zip(symbols_of(buffer), to_words(values, kind)):
                images[symbol] = np.zeros(exists.shape, np.int32)
                images[symbol][exists] = words
        return images

    def gather(self, buffers: List[Any], before: Dict[str, Any], after: Dict[str, Any]) -> None:
        """Only cells that changed come back, so the others keep their bits, even as doubles."""
        for buffer in buffers:
            cells, exists, owned = self.locate(buffer)
            images = [after[symbol].reshape(exists.shape) for symbol in symbols_of(buffer)]
            differ = [image != before[symbol] for image, symbol in zip(images, symbols_of(buffer))]
            changed = exists & owned & np.any(differ, 0)
            self.fields[buffer["field"]][tuple(cell[changed] for cell in cells)] = from_words(
                [image[changed] for image in images], KERNEL["fields"][buffer["field"]]["type"])


def compiled_params(options: Any) -> Dict[str, int]:
    try:
        params = json.loads(Path(options.name, "out.json").read_text())["params"]
    except OSError:
        fail(f"{options.name} holds no compiled program; run with --compile first")
    return {name: int(value) for name, value in params.items()}


def end_cleanly_on_signals() -> None:
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda caught, _: sys.exit(128 + caught))


def run_compiler(options: Any, launch: Launch) -> Any:
    """cslc is a container that sees its working folder, so the sources are copied there."""
    output = Path(options.name).resolve()
    output.parent.mkdir(parents=True, exist_ok=True)
    # It also mounts TMPDIR over /tmp, which would hide a working folder in there.
    settings = {"TMPDIR": "/tmp"} if Path("/tmp") in output.parents else {}
    compiler = [sys.executable, "-B", appliance.__file__] if options.appliance else ["cslc"]
    params = ",".join(f"{name}:{value}" for name, value in launch.params().items())
    flags = re.sub("{(.*?)}", lambda formula: str(launch(formula[1])), RULES["cslc_flags"])
    with tempfile.TemporaryDirectory(dir=output.parent, prefix="csl-") as sources:
        for source in FOLDER.glob("*.csl"):
            shutil.copy(source, sources)
        return subprocess.run(
            [*compiler, f"{Path(sources).name}/layout.csl", "-o", output.name,
             f"--arch={KERNEL['target']}", f"--params={params}", *flags.split()],
            cwd=output.parent, env={**os.environ, **settings}, stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT, errors="replace")


def compile_kernel(options: Any, launch: Launch) -> None:
    end_cleanly_on_signals()
    on_hardware = bool(options.cmaddr or options.appliance)
    launch.variables.update(asked_x=options.fabric[0], asked_y=options.fabric[1],
                            on_hardware=on_hardware, on_sdk_simulator=not on_hardware)
    while True:
        launch.choose_mapping()
        done = run_compiler(options, launch)
        sys.stderr.write(done.stdout)
        if not done.returncode or "ran out of PE memory" not in done.stdout:
            break
        launch.variables["refused_bytes"] = launch("bytes")
    if done.returncode:
        sys.exit(done.returncode)
    if options.appliance:
        # cslc's own is inside the artifact.
        Path(options.name, "out.json").write_text(json.dumps({"params": launch.params()}))
    if on_hardware:
        Path(options.name, FOR_SIMULATOR).unlink(missing_ok=True)
    else:
        Path(options.name, FOR_SIMULATOR).touch()


def save(folder: Path, arrays: Dict[str, Any]) -> None:
    """Puts no file in place until all are written in full."""
    end_cleanly_on_signals()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder) as drafts:
            for name, cells in arrays.items():
                # Given a real file, NumPy may miss an error in writing the last bytes.
                content = io.BytesIO()
                np.save(content, cells)
                Path(drafts, name).write_bytes(content.getbuffer())
            for name in arrays:
                Path(drafts, name).replace(folder / name)
                print("wrote", folder / name)
    except OSError as error:
        fail(f"cannot write {folder}: {error.strerror}")


def run_pieces(wafer: Any, launch: Launch) -> Tuple[Any, int]:
    """The grids go in with the first piece of the time loop, and come back with the last.

    Returns the words of the results, and the cycles.
    """
    grids = [buffer for buffer in KERNEL["buffers"] if "in_pieces" not in buffer]
    series = [buffer for buffer in KERNEL["buffers"] if "in_pieces" in buffer]
    sent = launch.scatter(grids)
    sent.update({entry["symbol"]: launch.list_image(n) for n, entry in enumerate(KERNEL["lists"])})
    pes, steps, first, cycles, inputs = launch("pes"), launch("steps"), 0, 0, dict(sent)
    while True:
        end = min(steps, first + launch("piece"))
        launch.variables.update(first_step=first, end_step=end)
        inputs.update(launch.scatter(series))
        sent.update(inputs)
        due = [buffer for buffer in series + grids * (end == steps) if buffer["written"]]
        outputs = {symbol: sent[symbol].size for buffer in due for symbol in symbols_of(buffer)}
        outputs["cycles"] = 2 * pes
        if KERNEL["arguments"]:
            inputs["arguments"] = launch.arguments()
        if end < steps:
            outputs[KERNEL["pieces"]["progress"]] = pes
        elif KERNEL["results"]:
            outputs["results"] = pes * sum(map(words_of, KERNEL["results"]))
        images = wafer.run(KERNEL["entry"], inputs, outputs, first > 0)
        launch.gather(due, sent, images)
        cycles += int(images["cycles"].view(np.int64).max())
        if end == steps:
            return images.get("results"), cycles
        # After a loop has stopped early, a piece with no steps fetches the results.
        first, inputs = int(images[KERNEL["pieces"]["progress"]][0]), {}
        steps = first if first < end else steps


def run_kernel(options: Any, launch: Launch) -> None:
    params = compiled_params(options)
    launch.variables.update(asked_x=params["width"], asked_y=params["height"],
                            block_x=params.get("block_x", 1), block_y=params.get("block_y", 1),
                            streams=params.get("streams", 0), by_rows=params.get("by_rows", 0),
                            piece=params.get("piece", 1))
    launch.deal_items()
    if launch.params() != params:
        fail(f"{options.name} was compiled for other sizes; run with --compile again")
    if (options.cmaddr or options.appliance) and Path(options.name, FOR_SIMULATOR).exists():
        fail(f"{options.name} was compiled for the simulator; run with --compile again, and give "
             "it --cmaddr or --appliance too")
    if IN_CONTAINER and Path.cwd() not in (options.output / "file").resolve().parents:
        fail(f"{options.output} would be lost, as {CONTAINED}")

    with appliance.Appliance() if options.appliance else device.Device(options.cmaddr) as wafer:
        wafer.load(options.name, launch("width"), launch("height"))
        words, cycles = run_pieces(wafer, launch)
    save(options.output, {f"{buffer['symbol']}.npy": launch.fields[buffer["field"]]
                          for buffer in KERNEL["buffers"] if buffer["written"]})
    for kind in KERNEL["results"]:
        own, words = np.split(words, [words_of(kind)])
        values = own.view(np.int64) if kind == "i64" else from_words(np.split(own, len(own)), kind)
        print("result:", values[0])
    print(f"{KERNEL['target']} {launch('width')}x{launch('height')} PEs, {cycles} cycles")


def fabric_size(text: str) -> Tuple[int, int]:
    width, height = map(int, text.split("x"))
    if min(width, height) < 1:
        raise ValueError(text)
    return width, height


def main() -> None:
    names = [f"{entry['name']}=FILE.npy" for entry in KERNEL["fields"] if not entry.get("scratch")]
    names += [f"{name}=NUMBER" for name in numbers_wanted()]
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter,
        usage="%(prog)s [OPTIONS] " + " ".join(names).replace("%", "%%"))
    parser.add_argument("assignments", nargs="*", metavar="NAME=VALUE")
    parser.add_argument("--compile", action="store_true", help="call cslc instead of running")
    parser.add_argument("--fabric", type=fabric_size, default=(0, 0), metavar="WxH",
                        help="the most PEs to use")
    parser.add_argument("--name", default="out", help="the folder of the compiled program")
    parser.add_argument("--output", type=Path, default=Path("results"), metavar="DIR")
    parser.add_argument("--cmaddr", metavar="IP:PORT", help="the address of a real system")
    parser.add_argument("--appliance", action="store_true", help="on a Wafer-Scale Cluster")
    options = parser.parse_intermixed_args()
    if KERNEL["version"] != 1:
        fail(f"kernel.json has version {KERNEL['version']}, and this script reads version 1")
    try:
        (compile_kernel if options.compile else run_kernel)(options, Launch(options.assignments))
    except (OSError, RuntimeError) as error:
        fail(str(error))


if __name__ == "__main__":
    main()
