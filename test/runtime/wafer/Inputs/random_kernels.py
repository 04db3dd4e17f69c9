"""Runs seeded random kernels on the simulated wafer, and compares every cell with an interpreter.

usage: random_kernels.py WORK_FOLDER FIRST_SEED COUNT
"""
import itertools
import json
import operator
import random
import sys
from pathlib import Path

import numpy as np

from kernel_abi import compile_folder, run_on_wafer

OPERATIONS = {
    "addf": operator.add, "subf": operator.sub, "mulf": operator.mul, "divf": operator.truediv,
    "maxnumf": max, "minnumf": min, "addi": operator.add, "subi": operator.sub,
    "xori": operator.xor, "andi": operator.and_, "maxsi": max, "minsi": min,
    "remsi": lambda a, b: abs(a) % b * (-1 if a < 0 else 1),
}
TYPES = {"float32": "f32", "float64": "f64", "int32": "i32", "int64": "index"}
STEPS = 5


class Builder:
    """Writes IR, and beside each op a function that interprets it."""

    def __init__(self):
        self.lines, self.code, self.types, self.arguments = [], [], {}, []

    def name(self, kind):
        self.types[f"%v{len(self.types)}"] = kind
        return f"%v{len(self.types) - 1}"

    def argument(self, value):
        kind = TYPES[value.dtype.name]
        name = self.name(f"!stencil.field<{'?x' * value.ndim}{kind}>" if value.ndim else kind)
        self.arguments.append((name, value))
        return name

    def op(self, kind, text, function, *operands):
        name = self.name(kind)
        self.lines.append(f"{name} = {text}")
        self.code.append(lambda env: env.update({name: function(*map(env.get, operands))}))
        return name

    def constant(self, value, kind="index"):
        return self.op(kind, f"arith.constant {value} : {kind}", lambda: value)

    def binary(self, operation, a, b):
        kind = self.types[a]
        return self.op(kind, f"arith.{operation} {a}, {b} : {kind}", OPERATIONS[operation], a, b)

    def less(self, a, b):
        test = "cmpf olt" if self.types[a][0] == "f" else "cmpi slt"
        return self.op("i1", f"arith.{test}, {a}, {b} : {self.types[a]}", operator.lt, a, b)

    def select(self, test, a, b):
        return self.op(self.types[a], f"arith.select {test}, {a}, {b} : {self.types[a]}",
                       lambda c, x, y: x if c else y, test, a, b)

    def convert(self, operation, value, kind):
        return self.op(kind, f"arith.{operation} {value} : {self.types[value]} to {kind}",
                       lambda x: x, value)

    def wrap(self, index, offset, period):
        return self.op("index", f"stencil.wrap {index} by {offset} around {period}",
                       lambda i, n: (i + offset) % n, index, period)

    def access(self, field, subscripts, mask):
        text = ", ".join(f"{index} {'-+'[by >= 0]} {abs(by)}" for index, by in subscripts)

        def cell(env):
            at = tuple(env[index] + by for index, by in subscripts)
            assert min(at) >= 0
            return at
        return f"{field}[{text}]{f' if {mask}' if mask else ''} : {self.types[field]}", cell

    def read(self, field, subscripts, mask=None):
        text, cell = self.access(field, subscripts, mask)
        name = self.name(self.types[field][-4:-1])
        self.lines.append(f"{name} = stencil.read {text}")
        self.code.append(lambda env: env.update(
            {name: env[field][cell(env)].item() if env.get(mask, True) else 0}))
        return name

    def write(self, value, field, subscripts, mask=None):
        text, cell = self.access(field, subscripts, mask)
        self.lines.append(f"stencil.write {value}, {text}")
        self.code.append(
            lambda env: env.get(mask, True) and env[field].__setitem__(cell(env), env[value]))

    def sweep(self, box, body, ordered=False, condition=None, init=None):
        """`body` takes the coordinates and the carried value, and returns the next one."""
        point = [self.name("index") for _ in box]
        carried, result = (self.name(self.types[init]) if init else None for _ in range(2))
        head = f"{result} = stencil.sweep" if init else "stencil.sweep"
        head += " ordered" * ordered
        if box:
            lower, upper = (", ".join(corner) for corner in zip(*box))
            head += f" ({', '.join(point)}) = ({lower}) to ({upper})"
        head += f" if {condition}" * bool(condition)
        self.lines.append(head + (f" carry({carried} = {init}) : {self.types[init]} {{" if init
                                  else " {"))
        outer, inner = self.code, []
        self.code = inner
        yielded = body(point, carried)
        self.lines.append(f"stencil.yield {yielded} : {self.types[init]} }}" if init else "}")
        self.code = outer

        def run(env):
            total = env.get(init)
            ranges = [range(env[lower], env[upper]) for lower, upper in box]
            for at in itertools.product(*ranges) if env.get(condition, True) else ():
                env.update(zip(point + [carried or "unused"], at + (total,)))
                for step in inner:
                    step(env)
                total = env.get(yielded)
            env[result or "unused"] = total
        outer.append(run)
        return result


class RandomKernel(Builder):
    def __init__(self, seed):
        super().__init__()
        self.random, self.data = random.Random(seed), np.random.default_rng(seed)
        self.pick = self.random.choice
        self.pairs = seed % 3 == 1
        self.real, self.dtype = ("f64", np.float64) if self.pairs else ("f32", np.float32)
        self.rank = self.pick([1, 2, 2, 3, 3, 3])
        self.radius = self.pick([1, 1, 2, 3])
        self.shape = [2 * self.radius + self.random.randint(0, [0, 30, 8, 4][self.rank])
                      for _ in range(self.rank)]
        self.sizes = [self.argument(np.int64(size)) for size in self.shape]
        self.periodic = [seed % 4 == 0 and self.chance(0.7) for _ in self.shape]
        self.star = self.chance(0.6)
        self.build()

    def chance(self, probability):
        return self.random.random() < probability

    def floats(self, *shape):
        return self.argument(self.data.uniform(-1, 1, shape).astype(self.dtype))

    def function(self, name, function, value):
        return self.op(self.real, f"math.{name} {value} : {self.real}", function, value)

    def away_from_zero(self, value):
        return self.binary("addf", self.function("absf", abs, value), self.constant(2.0, self.real))

    def whole(self):
        return [(self.constant(0), size) for size in self.sizes]

    def interior(self):
        return [(self.constant(0), size) if wraps else
                (self.constant(self.radius), self.binary("subi", size, self.constant(self.radius)))
                for size, wraps in zip(self.sizes, self.periodic)]

    def neighbour(self, field, point):
        axis, subscripts = self.random.randrange(self.rank), []
        for dim, index in enumerate(point):
            moves = dim == axis or (self.chance(0.5) and (dim == 2 or not self.star))
            by = self.random.randint(-self.radius, self.radius) if moves else 0
            wraps = self.periodic[dim] and by
            subscripts.append((self.wrap(index, by, self.sizes[dim]), 0) if wraps else (index, by))
        return self.read(field, subscripts)

    def leaf(self, point, sources, own):
        here, kind = [(index, 0) for index in point], self.random.random()
        if kind < 0.07:
            return self.read(own, here)
        if kind < 0.14:
            return self.neighbour(self.coefficients, point)
        if kind < 0.18:
            dim = self.random.randrange(self.rank)
            return self.read(self.floats(self.shape[dim]), [here[dim]])
        if kind < 0.22:
            return self.pick(self.scalars)
        return self.neighbour(self.pick(sources), point)

    def expression(self, depth, leaf, point):
        kind = self.random.random()
        if depth == 0 or kind < 0.1:
            return leaf()
        a, b = (self.expression(depth - 1, leaf, point) for _ in range(2))
        if kind < 0.68:
            total = self.binary(self.pick(["addf", "addf", "subf"]), a, b)
            return self.binary("mulf", self.pick(self.scalars), total) if kind < 0.38 else total
        if kind < 0.72:
            return self.binary("mulf", self.pick(self.scalars), a)
        if kind < 0.76:
            factor = self.constant(self.pick([0.0, 1.0, -1.0]), self.real)
            return self.binary("addf", self.binary("mulf", factor, a), self.binary("mulf", a, b))
        if kind < 0.79:
            return self.binary("mulf", a, self.neighbour(self.coefficients, point))
        if kind < 0.82 and self.pairs:
            return self.binary("mulf", a, self.function("sqrt", np.sqrt, self.away_from_zero(b)))
        if kind < 0.82:
            return self.binary("mulf", a, self.function("sin", np.sin, b))
        if kind < 0.9:
            divisor = self.pick([b, self.pick(self.scalars),
                                 self.neighbour(self.coefficients, point)])
            return self.binary("divf", a, self.away_from_zero(divisor))
        if kind < 0.96:
            return self.binary(self.pick(["maxnumf", "minnumf"]), a, b)
        return self.select(self.test(point), a, b)

    def test(self, point):
        if self.chance(0.5):
            return self.less(self.pick(point), self.constant(self.radius + 1))
        return self.less(self.read(self.coefficients, [(index, 0) for index in point]),
                         self.constant(0.3, self.real))

    def update(self, target):
        """The main kind of sweep, which may also be masked, conditional or a reduction."""
        sources = [field for field in self.grids if field != target]
        reduction = self.pick([None] * 5 + ["addf", "addf", "subf", "maxnumf", "minnumf"])

        def body(point, total):
            value = self.expression(self.pick([1, 2, 3]), lambda: self.leaf(point, sources, target),
                                    point)
            value = self.binary("mulf", value, self.constant(0.5, self.real))
            mask = self.test(point) if self.chance(0.15) else None
            self.write(value, target, [(index, 0) for index in point], mask)
            if mask and self.chance(0.5):
                other = self.leaf(point, sources, sources[0])
                unless = self.op("i1", f"arith.xori {mask}, {self.true} : i1", operator.not_, mask)
                self.write(other, target, [(index, 0) for index in point], unless)
            more = reduction and self.binary(reduction, total, value)
            return self.select(mask, more, total) if more and mask else more
        condition = self.less(self.step, self.constant(3)) if self.chance(0.15) else None
        total = self.sweep(self.interior(), body, condition=condition,
                           init=reduction and self.constant(0.25, self.real))
        if reduction:
            self.scalars.append(self.binary("mulf", total, self.constant(0.01, self.real)))

    def cross(self, target):
        """A linear star, with a coefficient for each distance."""
        source = self.pick([field for field in self.grids if field != target])

        def body(point, _):
            total = self.read(target, [(index, 0) for index in point])
            for reach in range(1, self.radius + 1):
                weight = self.pick(self.scalars)
                for axis, by in itertools.product(range(self.rank), (-reach, reach)):
                    cell = self.read(source, [
                        (self.wrap(index, by, self.sizes[dim]), 0)
                        if dim == axis and self.periodic[dim] else (index, by * (dim == axis))
                        for dim, index in enumerate(point)])
                    total = self.binary("addf", total, self.binary("mulf", weight, cell))
            self.write(total, target, [(index, 0) for index in point])
        self.sweep(self.interior(), body)

    def limited(self, target):
        """A difference of fluxes, each of which two points compute."""
        source = self.pick([field for field in self.grids if field != target])
        axis = self.random.randrange(self.rank)

        def body(point, _):
            def cell(by):
                return self.read(source, [
                    (self.wrap(index, by, self.sizes[dim]), 0)
                    if dim == axis and self.periodic[dim] else (index, by * (dim == axis))
                    for dim, index in enumerate(point)])

            def flux(by):
                slope = self.binary("subf", cell(by + 1), cell(by))
                return self.binary("divf", slope, self.away_from_zero(cell(by)))
            value = self.binary("addf", cell(0), self.binary("subf", flux(0), flux(-1)))
            self.write(value, target, [(index, 0) for index in point])
        self.sweep(self.interior(), body)

    def clamped(self, target):
        source = self.pick([field for field in self.grids if field != target])
        dim = self.random.randrange(self.rank)

        def body(point, _):
            here = [(index, 0) for index in point]
            left = self.binary("maxsi", self.binary("subi", point[dim], self.constant(1)),
                               self.constant(0))
            self.write(self.read(source, here[:dim] + [(left, 0)] + here[dim + 1:]), target, here)
        self.sweep(self.whole(), body)

    def boundary(self, target):
        """Mirrors or copies both ends of one dimension."""
        dim, far = self.random.randrange(self.rank), self.chance(0.5)
        zero, size = self.constant(0), self.sizes[dim]

        def body(point, _):
            def at(subscript):
                return [(i, 0) for i in point[:dim]] + [subscript] + [(i, 0) for i in point[dim:]]
            near = [(zero, 1), (size, -2)]
            for end, inner in zip([(zero, 0), (size, -1)], near[::-1] if far else near):
                value = self.binary("subf", self.pick(self.scalars), self.read(target, at(inner)))
                self.write(value, target, at(end))
        self.sweep(self.whole()[:dim] + self.whole()[dim + 1:], body)

    def somewhere(self):
        return [(self.argument(np.int64(self.random.randrange(size))), 0) for size in self.shape]

    def point_source(self, target):
        def body(*_):
            at, pulse = self.somewhere(), self.read(self.floats(STEPS), [(self.step, 0)])
            self.write(self.binary("addf", self.read(target, at), pulse), target, at)
            heard = self.read(target, self.somewhere())
            if self.chance(0.3):
                heard = self.binary("addf", heard, self.read(target, self.somewhere()))
            self.write(heard, self.floats(STEPS), [(self.step, 0)])
        self.sweep([], body)

    def source_list(self, target):
        def listed(index):
            """One cell, or the corners of a box."""
            reach = [self.chance(0.4) for _ in self.shape]
            tables = [self.argument(self.data.integers(0, size - more, 4, "i4"))
                      for size, more in zip(self.shape, reach)]
            corner = [self.convert("index_cast", self.read(table, [(index, 0)]), "index")
                      for table in tables]
            return [list(zip(corner, shift))
                    for shift in itertools.product(*(range(1 + more) for more in reach))]

        def inject(point, _):
            pulse = self.read(self.floats(STEPS, 4), [(self.step, 0), (point[0], 0)])
            for at in listed(point[0]):
                added = self.binary("mulf", pulse, self.read(self.coefficients, at))
                self.write(self.binary("addf", self.read(target, at), added), target, at)

        def record(point, _):
            weight = self.read(self.floats(4), [(self.wrap(point[0], -1, self.constant(4)), 0)])
            heard = self.read(self.floats(5), [(point[0], 1)])
            for at in listed(point[0]):
                heard = self.binary("addf", self.binary("mulf", heard, weight),
                                    self.read(target, at))
            self.write(heard, self.floats(STEPS, 4), [(self.step, 0), (point[0], 0)])
        self.sweep([(self.constant(0), self.constant(4))], inject, ordered=True)
        self.sweep([(self.constant(0), self.constant(4))], record)

    def integers(self, _):
        old, new = (self.argument(self.data.integers(-99, 99, self.shape, "i4")) for _ in range(2))
        for source, target in (old, new), (new, old):
            def body(point, count):
                a, b = self.neighbour(source, point), self.neighbour(source, point)
                value = self.binary("remsi", self.binary(self.pick(["subi", "xori"]), a, b),
                                    self.constant(77, "i32"))
                self.write(value, target, [(index, 0) for index in point])
                return self.binary("addi", count, self.convert("index_cast", value, "index"))
            self.count = self.sweep(self.interior(), body, init=self.count)

    def build(self):
        steps = self.argument(np.int64(self.pick([0, 1, 2, 3, STEPS, STEPS])))
        buffers = [self.floats(*self.shape) for _ in range(self.pick([2, 2, 3]))]
        self.coefficients = self.floats(*self.shape)
        self.scalars = [self.argument(self.dtype(0.3)), self.constant(-0.25, self.real),
                        self.constant(0.125, self.real)]
        self.true = self.op("i1", "arith.constant true", lambda: True)
        inits = buffers + [self.constant(7)]
        *self.grids, self.count = carried = [self.name(self.types[init]) for init in inits]
        self.step, kinds = self.name("index"), ", ".join(self.types[init] for init in inits)
        bindings = ", ".join(f"{name} = {init}" for name, init in zip(carried, inits))
        self.lines.append(f"%end:{len(inits) + 1} = stencil.loop {steps} carry({bindings}) : "
                          f"{kinds} step {self.step} {{")
        before, self.code = self.code, []
        self.pick([self.update, self.update, self.cross, self.cross, self.limited])(self.grids[0])
        for _ in range(self.random.randint(0, 2)):
            self.pick([self.update, self.update, self.clamped, self.boundary, self.boundary,
                       self.point_source, self.source_list, self.source_list,
                       self.integers])(self.pick(self.grids))
        turn = self.random.randrange(len(self.grids))
        following = self.grids[turn:] + self.grids[:turn] + [self.count]
        goes_on = self.less(self.step, self.constant(2)) if self.chance(0.2) else None
        self.lines.append(f"stencil.next {', '.join(following)} : {kinds}" +
                          (f" while {goes_on} }}" if goes_on else " }"))
        signature = ", ".join(f"{name}: {self.types[name]}" for name, _ in self.arguments)
        self.ir = "\n".join(
            [f"func.func @kernel({signature}) -> (index, index) attributes {{stencil.kernel}} {{"] +
            self.lines + [f"return %end#0, %end#{len(inits)} : index, index }}\n"])

        def interpret():
            env = {name: value.copy() if value.ndim else value.item()
                   for name, value in self.arguments}
            fields = [env[name] for name, value in self.arguments if value.ndim]
            for step in before:
                step(env)
            state, ran = [env[init] for init in inits], 0
            while ran < env[steps] and env.get(goes_on, True):
                env.update(zip(carried + [self.step], state + [ran]))
                for step in self.code:
                    step(env)
                state, ran = [env[name] for name in following], ran + 1
            return fields, [ran, state[-1]]
        self.interpret = interpret


def make_memory_short(folder):
    """So that sweeps go row by row, and the time loop in its shortest pieces."""
    description = json.loads((folder / "kernel.json").read_text())
    period = description.get("pieces", {}).get("period", 1)
    description["bytes"] += f" + 99999 * (1 - by_rows + less({period}, piece))"
    (folder / "kernel.json").write_text(json.dumps(description))


def check(work, seed):
    kernel = RandomKernel(seed)
    (work / "kernel.mlir").write_text(kernel.ir)
    folder = compile_folder(kernel.ir, work / "csl", "target=" + ("wse2", "wse3")[seed % 7 > 2],
                            f"pairs={kernel.pairs}")
    tolerance = 1e-12 if kernel.pairs else 2e-5
    wanted, results = kernel.interpret()
    # Pairs in three dimensions don't fit the smallest fabrics.
    small = [] if kernel.pairs and kernel.rank == 3 else ["2x1", "1x3", "1x1"]
    for fabric in "64x64", kernel.pick(["3x4", "3x4", "5x2", *small]):
        if fabric != "64x64" and seed % 2:
            make_memory_short(folder)
        arrays = [value.copy() for _, value in kernel.arguments if value.ndim]
        words = run_on_wafer(folder, arrays, [v for _, v in kernel.arguments if not v.ndim],
                             TESSERA_FABRIC=fabric, TESSERA_SIM_SEED=str(seed % 5))
        assert list(words.view("i8")[:2]) == results, (fabric, words, results)
        for got, want in zip(arrays, wanted):
            np.testing.assert_allclose(got, want, 0, tolerance * max(1, abs(want).max()),
                                       err_msg=fabric)


def main():
    work, first, count = Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])
    work.mkdir(parents=True, exist_ok=True)
    for seed in range(first, first + count):
        print("seed", seed, flush=True)
        check(work, seed)
    print(count, "kernels agree")


if __name__ == "__main__":
    main()
