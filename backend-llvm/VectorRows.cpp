#include "backend-llvm/VectorRows.h"

#include "backend-llvm/Passes.h"
#include "runtime/host/Program.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/IRMapping.h"

#include <map>

using namespace mlir;
using tessera::stencil::Subscript;
using tessera::stencil::SweepOp;

namespace tessera::host {
namespace {

/// A row of a field, which several accesses of several slices may share.
struct Row {
  /// The first access to it, and the slice that makes it.
  const stencil::Access *access;
  int64_t slice;
  /// Null for a row behind a table that only masked accesses reach, since that entry of the table
  /// may not exist.
  RowAddress address;
  /// The hull of the shifts of its unmasked reads. Whatever lies between is the user's memory.
  int64_t least = INT64_MAX, greatest = INT64_MIN;
  /// Variables that carry its aligned vectors from turn to turn, where lanes are shifted.
  Value left, centre;
};

/// What is the same for all turns of the loop over the rows of one block.
struct Rows {
  Emitter &b;
  SweepOp sweep;
  const Shape &shape;
  const Addressing &addressing;
  const RowVariables &variables;
  Bounds points;
  DenseSet<Value> varying = varyingValues(sweep);
  SmallVector<stencil::Access> accesses = stencil::accessesOf(sweep);
  /// For each slice, the values that are the same all along the row.
  SmallVector<IRMapping> uniform;
  std::vector<Row> rows;
  /// For each access that moves along a row, and each slice.
  using RowIndices =
      DenseMap<std::pair<Operation *, int64_t>, std::pair<const stencil::Access *, size_t>>;
  RowIndices rowIndices = RowIndices();
  /// The shift of the vectors that are aligned: that of the first write.
  int64_t alignedShift = 0;

  VectorType vectorOf(Type type) const { return VectorType::get(shape.lanes, type); }

  Value uniformValue(Value value, int64_t slice) const {
    return value ? uniform[slice].lookupOrDefault(value) : value;
  }

  SmallVector<Value, 3> uniformSubscripts(const stencil::Access &access, int64_t slice,
                                          size_t count) const {
    SmallVector<Value, 3> values;
    for (const Subscript &subscript : ArrayRef(access.subscripts).take_front(count))
      values.push_back(b.add(uniformValue(subscript.index, slice),
                             subscript.period ? subscript.origin : subscript.offset));
    return values;
  }

  RowAddress findRow(const stencil::Access &access, int64_t slice) const {
    return addressing.row(access.field,
                          uniformSubscripts(access, slice, access.subscripts.size() - 1));
  }

  /// The cell `shift` after the one at coordinate `x`.
  Value cell(const Row &row, Value x, int64_t shift) const {
    Type type = row.access->field.getType().getElementType();
    int64_t step = row.access->field.getType().getStep(), bytes = step * mem::alignmentOf(type);
    RowAddress address = row.address.slice ? row.address : findRow(*row.access, row.slice);
    // The turns of an unrolled loop share their offsets.
    if (auto sum = x.getDefiningOp<arith::AddIOp>(); sum && getConstantIntValue(sum.getRhs())) {
      x = sum.getLhs();
      shift += *getConstantIntValue(sum.getRhs());
    }
    Value offset = mem::OpaqueOp::create(b, b.getIndexType(), b.mul(x, bytes));
    if (!matchPattern(address.offset, m_Zero()))
      offset = mem::OpaqueOp::create(b, b.getIndexType(), b.add(address.offset, offset));
    return mem::IndexOp::create(b, mem::PointerType::get(type), b.offset(address.slice, offset),
                                b.index(shift * step));
  }

  /// A mask of the lanes of the vector at `x` that lie in `range`, either end of which may be null.
  Value lanesWithin(Bounds range, Value x) const {
    Type wide = b.getIntegerType(std::max<int64_t>(64, 2 * shape.lanes));
    Type bits = b.getIntegerType(shape.lanes);
    auto bitAt = [&](Value bound, int64_t otherwise) -> Value {
      Value lane = bound ? b.min(b.max(b.sub(bound, x), b.index(0)), b.index(shape.lanes))
                         : b.index(otherwise);
      Value one = b.constant(b.getOneAttr(wide));
      return arith::ShLIOp::create(b, one, arith::IndexCastUIOp::create(b, wide, lane));
    };
    Value end = bitAt(range.end, shape.lanes);
    Value packed = arith::TruncIOp::create(b, bits, b.sub(end, bitAt(range.begin, 0)));
    return vector::BitCastOp::create(
        b, vectorOf(b.getI1Type()),
        vector::BroadcastOp::create(b, VectorType::get(1, bits), packed));
  }

  /// The aligned vector that is `ahead` vectors after the one at `x`, masked to the cells of the
  /// row that some point reads. The turn at `x` holds a point.
  Value loadWhatExists(const Row &row, Value x, int64_t ahead) const {
    int64_t shift = alignedShift + ahead * shape.lanes;
    Value mask;
    if (shape.ends == Ends::Masked) {
      Value first = ahead <= 0 ? b.add(points.begin, row.least - shift) : Value();
      mask =
          lanesWithin({first, ahead >= 0 ? b.add(points.end, row.greatest - shift) : Value()}, x);
      // Even with no lane, a load may wait for its cache line.
      if (ahead < 0)
        x = b.select(b.less(first, b.add(x, shape.lanes)), x, b.add(x, shape.lanes));
    }
    return load(row, x, shift, mask);
  }

  /// Moves each lane to every `step`-th place, with zeros between.
  Value spread(Value lanes, int64_t step) const {
    SmallVector<int64_t> sources(shape.lanes * step, shape.lanes);
    for (int64_t lane = 0; lane < shape.lanes; ++lane)
      sources[lane * step] = lane;
    return vector::ShuffleOp::create(b, lanes, b.zero(lanes.getType()), sources);
  }

  /// The members of other fields lie between the cells of one with a step. They are masked off.
  Value maskOfCells(Value mask, int64_t step) const {
    if (step == 1)
      return mask;
    return spread(mask ? mask : b.constant(DenseElementsAttr::get(vectorOf(b.getI1Type()), true)),
                  step);
  }

  Value load(const Row &row, Value x, int64_t shift, Value mask = {}) const {
    stencil::FieldType type = row.access->field.getType();
    int64_t step = type.getStep();
    Value pointer = cell(row, x, shift);
    Value loaded =
        mem::LoadOp::create(b, VectorType::get(shape.lanes * step, type.getElementType()), pointer,
                            maskOfCells(mask, step));
    if (step == 1)
      return loaded;
    auto places = llvm::map_to_vector(llvm::seq(shape.lanes), [&](int64_t i) { return i * step; });
    return vector::ShuffleOp::create(b, loaded, loaded, places);
  }

  void store(Value lanes, const Row &row, Value x, int64_t shift, Value mask) const {
    int64_t step = row.access->field.getType().getStep();
    Value pointer = cell(row, x, shift), cells = step == 1 ? lanes : spread(lanes, step);
    b.store(cells, pointer, maskOfCells(mask, step));
  }
};

/// One turn: a vector of points in each slice.
class Turn {
public:
  /// `active` masks the lanes that are inside the row. It is null if all are.
  Turn(const Rows &rows, Value x, Value active)
      : rows(rows), b(rows.b), sweep(rows.sweep), x(x), active(active) {}

  void emit() {
    bool inOrder = readsAfterWriting(sweep);
    for (auto [op, slice] : inOrder ? writtenOrder() : sharingOrder()) {
      if (auto write = dyn_cast<stencil::WriteOp>(op)) {
        emitWrite(write, slice);
        loaded.clear();
      } else {
        vector(op->getResult(0), slice);
      }
    }
    for (int64_t slice = 0; slice < rows.shape.block; ++slice)
      accumulate(slice);
    passOnVectors();
  }

private:
  using Instance = std::pair<Operation *, int64_t>;

  bool isVectorOp(Operation &op) const {
    return isa<stencil::WriteOp>(op) ||
           (!isa<stencil::WrapOp>(op) && rows.varying.contains(op.getResult(0)));
  }

  SmallVector<Instance> writtenOrder() {
    SmallVector<Instance> order;
    for (Operation &op : sweep.getBody()->without_terminator())
      for (int64_t slice = 0; slice < rows.shape.block && isVectorOp(op); ++slice)
        order.emplace_back(&op, slice);
    return order;
  }

  /// Orders the operations of all slices by the last cell that each needs. A loaded vector then
  /// serves all its slices at once and frees its register, and their chains of latency interleave.
  /// Reads are left to their first users, and writes come last.
  SmallVector<Instance> sharingOrder() {
    using Position = std::array<int64_t, 3>;
    SmallVector<Instance> order = writtenOrder();
    DenseMap<Instance, Position> needs;
    for (auto [op, slice] : order) {
      Position last{isa<stencil::WriteOp>(op) ? INT64_MAX : INT64_MIN, 0, 0};
      if (const stencil::Access *access = rows.rowIndices.lookup({op, slice}).first;
          access && !access->writes) {
        last = {slice, 0, 0};
        for (const Subscript &subscript : access->subscripts)
          if (subscript.followsCoordinate())
            last[subscript.dim] += subscript.offset;
      }
      for (Value operand : op->getOperands())
        if (auto found = needs.find({operand.getDefiningOp(), slice}); found != needs.end())
          last = std::max(last, found->second);
      needs[{op, slice}] = last;
    }
    std::multimap<Position, Instance> sorted;
    for (Instance instance : order)
      if (!isa<stencil::ReadOp>(instance.first) ||
          llvm::any_of(instance.first->getUsers(),
                       llvm::IsaPred<stencil::WriteOp, stencil::YieldOp>))
        sorted.emplace(needs[instance], instance);
    return llvm::to_vector(llvm::make_second_range(sorted));
  }

  Value broadcast(Value scalar) {
    return vector::BroadcastOp::create(b, rows.vectorOf(scalar.getType()), scalar);
  }

  Value laneNumbers(Type type) {
    SmallVector<Attribute> numbers;
    for (int64_t lane = 0; lane < rows.shape.lanes; ++lane)
      numbers.push_back(b.getIntegerAttr(type, lane));
    return b.constant(DenseElementsAttr::get(rows.vectorOf(type), numbers));
  }

  /// The lanes of a value of the body.
  Value vector(Value value, int64_t slice) {
    if (!value)
      return value;
    if (!vectors.contains({value, slice})) {
      Value lanes = compute(value, slice);
      vectors[{value, slice}] = lanes;
    }
    return vectors[{value, slice}];
  }

  Value compute(Value value, int64_t slice) {
    if (!rows.varying.contains(value))
      return broadcast(rows.uniformValue(value, slice));
    auto coordinates = [&](int64_t shift) {
      Value first = broadcast(b.add(x, shift));
      return b.add(first, laneNumbers(b.getIndexType()));
    };
    if (value == sweep.getCoordinates().back())
      return coordinates(0);
    if (auto carried = dyn_cast<BlockArgument>(value))
      return b.load(rows.variables.accumulators[slice][carried.getArgNumber() - sweep.getRank()]);
    Operation *op = value.getDefiningOp();
    if (auto neighbour = dyn_cast<stencil::WrapOp>(op))
      return coordinates(neighbour.getSignedOffset());
    if (auto read = dyn_cast<stencil::ReadOp>(op))
      return emitRead(read, slice);

    SmallVector<Value, 3> operands;
    for (Value operand : op->getOperands())
      operands.push_back(vector(operand, slice));
    if (isa<stencil::CallOp>(op))
      return emitLaneByLane(op, operands);
    if (active && dividesIntegers(*op))
      operands[1] =
          b.select(active, operands[1], broadcast(b.constant(b.getOneAttr(value.getType()))));
    Operation *copy = b.clone(*op);
    copy->setOperands(operands);
    for (Value result : copy->getResults())
      result.setType(rows.vectorOf(result.getType()));
    return copy->getResult(cast<OpResult>(value).getResultNumber());
  }

  Value emitLaneByLane(Operation *op, ArrayRef<Value> operands) {
    Value result = b.zero(rows.vectorOf(op->getResult(0).getType()));
    for (int64_t lane = 0; lane < rows.shape.lanes; ++lane) {
      SmallVector<Value, 3> scalars;
      for (Value operand : operands)
        scalars.push_back(vector::ExtractOp::create(b, operand, lane));
      Operation *copy = b.clone(*op);
      copy->setOperands(scalars);
      result = vector::InsertOp::create(b, copy->getResult(0), result, lane);
    }
    return result;
  }

  Value anyLane(Value mask) {
    Type bits = b.getIntegerType(rows.shape.lanes);
    Value packed = vector::ExtractOp::create(
        b, vector::BitCastOp::create(b, VectorType::get(1, bits), mask), 0);
    return arith::CmpIOp::create(b, arith::CmpIPredicate::ne, packed, b.zero(bits));
  }

  /// A read whose cell is the same all along the row, and whose mask isn't.
  Value emitUniformRead(stencil::ReadOp read, int64_t slice, Value mask) {
    stencil::Access access = stencil::accessesOf(read).front();
    Value cell = b.valueOrZero(anyLane(mask), read.getType(), [&] {
      return b.load(rows.addressing.cell(
          access.field, rows.uniformSubscripts(access, slice, access.subscripts.size())));
    });
    Value lanes = broadcast(cell);
    return b.select(mask, lanes, b.zero(lanes.getType()));
  }

  Value emitRead(stencil::ReadOp read, int64_t slice) {
    Value mask = b.both(vector(read.getMask(), slice), active);
    auto [access, rowIndex] = rows.rowIndices.lookup({read, slice});
    if (!access)
      return emitUniformRead(read, slice, mask);
    const Row &row = rows.rows[rowIndex];
    int64_t shift = shiftOf(access->subscripts.back());
    if (!read.getMask())
      return lanesAt(row, shift);
    return b.valueOrZero(row.address.slice ? Value() : anyLane(mask), rows.vectorOf(read.getType()),
                         [&] { return rows.load(row, x, shift, mask); });
  }

  Value lanesAt(const Row &row, int64_t shift) {
    if (!loaded.contains({&row, shift})) {
      Value lanes = loadOrShift(row, shift);
      loaded[{&row, shift}] = lanes;
    }
    return loaded[{&row, shift}];
  }

  Value loadOrShift(const Row &row, int64_t shift) {
    int64_t lanes = rows.shape.lanes, aligned = rows.alignedShift, by = shift - aligned;
    auto shifted = [&](int64_t first, int64_t dropped) -> Value {
      Value low = lanesAt(row, first), high = lanesAt(row, first + lanes);
      auto op = vector::ShuffleOp::create(b, low, high,
                                          llvm::to_vector(llvm::seq(dropped, dropped + lanes)));
      op->setAttr(laneShiftAttrName, b.getUnitAttr());
      return op;
    };
    if (row.left && by < 0)
      return by == -lanes ? b.load(row.left) : shifted(aligned - lanes, lanes + by);
    if (row.centre && by >= 0 && by < lanes)
      return by == 0 ? b.load(row.centre) : shifted(aligned, by);
    if (active && ((row.left && by == 0) || (row.centre && by == lanes)))
      return rows.loadWhatExists(row, x, by / lanes);
    return rows.load(row, x, shift, active);
  }

  void passOnVectors() {
    for (auto [variable, lanes] : nextVectors)
      b.store(lanes, variable);
  }

  void emitWrite(stencil::WriteOp write, int64_t slice) {
    // What the next turn needs is loaded before any store can overwrite it.
    for (const Row &row : nextVectors.empty() ? ArrayRef(rows.rows) : ArrayRef<Row>()) {
      if (row.left)
        nextVectors.emplace_back(row.left, lanesAt(row, rows.alignedShift));
      if (row.centre)
        nextVectors.emplace_back(row.centre, lanesAt(row, rows.alignedShift + rows.shape.lanes));
    }
    auto [access, rowIndex] = rows.rowIndices.lookup({write, slice});
    const Row &row = rows.rows[rowIndex];
    Value mask = b.both(vector(write.getMask(), slice), active);
    Value value = vector(write.getValue(), slice);
    b.when(row.address.slice ? Value() : anyLane(mask),
           [&] { rows.store(value, row, x, shiftOf(access->subscripts.back()), mask); });
  }

  void accumulate(int64_t slice) {
    for (auto [before, after, accumulator] :
         llvm::zip(sweep.getCarried(), sweep.getYielded(), rows.variables.accumulators[slice])) {
      Value updated = vector(after, slice);
      b.store(active ? b.select(active, updated, vector(before, slice)) : updated, accumulator);
    }
  }

  const Rows &rows;
  Emitter &b;
  SweepOp sweep;
  Value x, active;
  DenseMap<std::pair<Value, int64_t>, Value> vectors;
  DenseMap<std::pair<const Row *, int64_t>, Value> loaded;
  SmallVector<std::pair<Value, Value>> nextVectors;
};

/// The loops along the rows.
class RowLoops : Rows {
public:
  RowLoops(Rows common, ValueRange outer) : Rows(std::move(common)) {
    for (int64_t slice = 0; slice < shape.block; ++slice)
      computeUniformValues(outer, slice);
    findRows();
  }

  void emit(Bounds strip) {
    nextPrefetchRun();
    if (shape.ends == Ends::Masked)
      return emitMasked(strip);
    startShifts(points.begin);
    Value rest = points.begin;
    if (shape.unroll > 1) {
      Value position = b.variable(rest);
      emitWholeTurns(position, b.add(points.end, 1 - shape.lanes));
      rest = b.load(position);
    }
    b.loop({rest, points.end}, shape.lanes, [&](Value x) {
      emitTurn(shape.ends == Ends::Overlap ? b.min(x, b.add(points.end, -shape.lanes)) : x, {});
    });
  }

private:
  void computeUniformValues(ValueRange outer, int64_t slice) {
    IRMapping &values = uniform.emplace_back();
    for (auto [dim, coordinate] : llvm::enumerate(outer))
      values.map(sweep.getCoordinates()[dim], b.add(coordinate, dim == 0 ? slice : 0));
    for (Operation &op : sweep.getBody()->without_terminator()) {
      if (isa<stencil::WriteOp>(op) || varying.contains(op.getResult(0)))
        continue;
      if (auto read = dyn_cast<stencil::ReadOp>(op)) {
        stencil::Access access = stencil::accessesOf(read).front();
        values.map(read.getResult(),
                   b.valueOrZero(uniformValue(access.mask, slice), read.getType(), [&] {
                     return b.load(addressing.cell(
                         access.field, uniformSubscripts(access, slice, access.subscripts.size())));
                   }));
      } else if (auto neighbour = dyn_cast<stencil::WrapOp>(op)) {
        values.map(neighbour.getResult(),
                   b.wrap(b.add(values.lookup(neighbour.getIndex()), neighbour.getSignedOffset()),
                          uniformValue(neighbour.getPeriod(), slice)));
      } else {
        b.clone(op, values);
      }
    }
  }

  void findRows() {
    std::map<RowKey, size_t> known;
    for (const stencil::Access &access : accesses) {
      if (!varying.contains(access.subscripts.back().index))
        continue;
      int64_t shift = shiftOf(access.subscripts.back());
      for (int64_t slice = 0; slice < shape.block; ++slice) {
        auto [entry, isNew] = known.try_emplace(rowKeyOf(access, slice), rows.size());
        if (isNew)
          rows.push_back({&access, slice});
        rowIndices[{access.op, slice}] = {&access, entry->second};
        Row &row = rows[entry->second];
        if (!row.address.slice && (!access.mask || access.field.getType().getTables() == 0))
          row.address = findRow(access, slice);
        if (!access.mask && !access.writes) {
          row.least = std::min(row.least, shift);
          row.greatest = std::max(row.greatest, shift);
        }
        if (access.writes && row.address.slice && !alignedRow) {
          alignedRow = entry->second;
          alignedShift = shift;
        }
      }
    }
  }

  bool canShift(const Row &row) const {
    return alignedRow && row.least <= alignedShift && alignedShift <= row.greatest &&
           alignedShift - row.least < shape.lanes && row.greatest - alignedShift < shape.lanes;
  }
  bool shiftsLeft(const Row &row) const {
    return shape.shifts != Shifts::None && canShift(row) && row.least < alignedShift;
  }
  bool shiftsRight(const Row &row) const {
    return shape.shifts == Shifts::Both && canShift(row) && row.greatest > alignedShift;
  }

  void startShifts(Value x) {
    for (Row &row : rows) {
      if (shiftsLeft(row))
        row.left = b.variable(loadWhatExists(row, x, -1));
      if (shiftsRight(row))
        row.centre = b.variable(loadWhatExists(row, x, 0));
    }
  }

  /// Where to start so that the first write is aligned. A short row is not worth another turn.
  Value alignedStart() {
    if (!alignedRow)
      return points.begin;
    const Row &row = rows[*alignedRow];
    stencil::FieldType type = row.access->field.getType();
    int64_t bytes = type.getStep() * mem::alignmentOf(type.getElementType());
    Value cells =
        arith::DivUIOp::create(b, b.address(cell(row, points.begin, alignedShift)), b.index(bytes));
    Value start = b.sub(points.begin, arith::RemUIOp::create(b, cells, b.index(shape.lanes)));
    return b.select(b.less(points.end, b.add(points.begin, 4 * shape.lanes)), points.begin, start);
  }

  void emitMasked(Bounds strip) {
    int64_t reach = shape.lanes;
    for (const Row &row : rows)
      if (shiftsRight(row))
        reach = std::max(reach, 2 * shape.lanes - (row.greatest - alignedShift));
    Value wholeEnd = b.add(points.end, 1 - reach);
    Value origin = alignedStart(), end = points.end;
    if (strip.begin) {
      end = b.min(end, b.add(origin, strip.end));
      wholeEnd = b.min(wholeEnd, end);
      origin = b.add(origin, strip.begin);
    }
    b.when(strip.begin ? b.less(origin, end) : Value(),
           [&] { emitTurns({origin, end}, wholeEnd); });
  }

  /// One copy of the masked turn serves both ends: masked turns and runs of whole ones alternate.
  void emitTurns(Bounds turns, Value wholeEnd) {
    startShifts(turns.begin);
    Value position = b.variable(turns.begin), end = turns.end;
    auto isUnfinished = [&] { return b.less(b.load(position), end); };
    b.loopWhile(isUnfinished, [&] {
      Value before = b.add(points.begin, -1);
      b.when(b.less(before, b.load(position)), [&] { emitWholeTurns(position, wholeEnd); });
      b.when(isUnfinished(), [&] {
        Value x = b.load(position);
        emitTurn(x, lanesWithin(points, x));
        b.store(b.add(x, shape.lanes), position);
      });
    });
  }

  /// Runs groups of `shape.unroll` turns, for as long as they all start before `end`.
  void emitWholeTurns(Value position, Value end) {
    int64_t stride = shape.unroll * shape.lanes;
    Value start = b.load(position);
    b.loop({start, b.add(end, shape.lanes - stride)}, stride, [&](Value x) {
      for (int64_t turn = 0; turn < shape.unroll; ++turn)
        emitTurn(b.add(x, turn * shape.lanes), {});
      b.store(b.add(x, stride), position);
    });
  }

  void nextPrefetchRun() {
    if (!variables.prefetchRun)
      return;
    Value run = b.load(variables.prefetchRun), address = b.load(variables.prefetchAddress);
    Value end = b.address(b.getPointer(run, offsetof(PrefetchRun, end)));
    Value goesOn = b.less(b.address(address), end);
    run = b.select(goesOn, run, b.getPointer(run, offsetof(PrefetchRun, next)));
    b.store(run, variables.prefetchRun);
    b.store(b.select(goesOn, address, b.getPointer(run, offsetof(PrefetchRun, begin))),
            variables.prefetchAddress);
    prefetchPace = b.getIndex(run, offsetof(PrefetchRun, pace));
  }

  void emitTurn(Value x, Value active) {
    if (variables.prefetchRun) {
      Value address = b.load(variables.prefetchAddress);
      for (int64_t count = 0; count < shape.prefetches; ++count) {
        mem::PrefetchOp::create(b, address);
        address = b.offset(address, prefetchPace);
      }
      b.store(address, variables.prefetchAddress);
    }
    if (shape.strip)
      prefetchNewRows(x);
    Turn(*this, x, active).emit();
  }

  /// Asks for the same columns of the rows that the next row of the volume is first to touch.
  void prefetchNewRows(Value x) {
    std::map<RowKey, const Row *> leaders;
    for (const Row &row : rows) {
      ArrayRef<Subscript> subscripts = row.access->subscripts;
      if (subscripts.size() != 3 || subscripts[1].kind != Subscript::Shifted ||
          subscripts[1].dim != 1 || row.access->field.getType().getTables() > 1 ||
          !row.address.slice)
        continue;
      stencil::Access anyRow = *row.access;
      anyRow.subscripts[1].offset = 0;
      const Row *&leader = leaders[rowKeyOf(anyRow, row.slice)];
      if (!leader || leader->access->subscripts[1].offset < subscripts[1].offset)
        leader = &row;
    }
    for (const Row &row : rows) {
      if (!llvm::is_contained(llvm::make_second_range(leaders), &row))
        continue;
      Row next = row;
      next.address.offset = b.add(row.address.offset, addressing.stride(row.access->field, 1));
      mem::PrefetchOp::create(b, cell(next, x, 0), /*soon=*/true);
    }
  }

  std::optional<size_t> alignedRow;
  Value prefetchPace;
};

} // namespace

void emitVectorRows(Emitter &b, SweepOp sweep, const Shape &shape, const Addressing &addressing,
                    const RowVariables &variables, ValueRange outer, Bounds points, Bounds strip) {
  RowLoops(Rows{b, sweep, shape, addressing, variables, points}, outer).emit(strip);
}

} // namespace tessera::host
