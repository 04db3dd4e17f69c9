// Loads a PE, and joins its channels to buffers. Only the colors and queues in use take memory.
#include "runtime/sim/machine/Fabric.h"

#include <algorithm>

namespace tessera::sim {

/// Too large for the host's caches, so that larger tiles pay.
static bool isLarge(const Layout &layout) { return layout.tiles.size() > 16384; }

Fabric::Fabric(const Layout &layout, Diagnostics &diagnostics, const RunOptions &options)
    : layout(layout), architecture(*layout.architecture),
      costs(options.hasSiliconRates ? onSilicon(architecture.costs) : architecture.costs),
      diagnostics(diagnostics), options(options), width(layout.rectangle.width),
      height(layout.rectangle.height), neighbourOffsets{-1, 1, width, -width},
      chunkShift(isLarge(layout) ? 5 : 4), chunkSide(1 << chunkShift),
      chunkColumns((width + chunkSide - 1) / chunkSide), blockCycles(isLarge(layout) ? 30 : 8),
      wakeTimes(layout.tiles.size(), never),
      chunkWakeTimes(static_cast<size_t>(chunkColumns) * ((height + chunkSide - 1) / chunkSide),
                     never) {
  pes.reserve(layout.tiles.size());
  // A row is connected as soon as the next one exists, while both are in the cache.
  for (int y = 0; y <= height; ++y) {
    for (int x = 0; x < width && y < height; ++x)
      pes.emplace_back(*this, x, y, &arena);
    for (int x = 0; x < width && y > 0; ++x) {
      Pe &pe = pes[((y - 1) * width) + x];
      pe.connect();
      if (pe.activated != 0)
        wake(pe, now);
    }
  }
}

bool Pe::hasNeighbour(int direction) const {
  const std::array atEdge = {x == 0, x == fabric->width - 1, y == fabric->height - 1, y == 0};
  return !atEdge[direction];
}

Pe *Pe::neighbour(int direction) const {
  return hasNeighbour(direction) ? &fabric->pes[index + fabric->neighbourOffsets[direction]]
                                 : nullptr;
}

int Pe::findChannel(int color) const {
  const auto found = std::ranges::find(channelStorage, color, &Channel::color);
  return found == channelStorage.end() ? -1 : static_cast<int>(found - channelStorage.begin());
}

int Pe::findInput(int color) const {
  for (int i = firstInput; i < std::ssize(bufferStorage); ++i)
    if (buffers[i].color == color)
      return i;
  return -1;
}

void Pe::bindOutput(Buffer &buffer, int color) const {
  buffer.color = static_cast<int8_t>(color);
  const int partner = color < 0 ? -1 : findChannel(color ^ 1);
  if (color >= 0 && hasBit(program->deviceToHostColors, color))
    buffer.channel = hostChannel;
  else if (partner >= 0 && channels[partner].config.swapsX && channels[partner].config.swapsY)
    buffer.channel = static_cast<int8_t>(partner);
  else
    buffer.channel = static_cast<int8_t>(findChannel(color));
}

void Pe::bindInputs() {
  for (Channel &channel : channelStorage)
    channel.next[ramp] = static_cast<int8_t>(findInput(channel.color));
}

void Pe::addBuffers() {
  constexpr int linkDepth = 4;
  const Architecture &architecture = fabric->architecture;
  thread_local std::vector<Buffer> made;
  made.clear();
  const auto add = [&](int depth, int latency, int color, int queue) -> Buffer & {
    Buffer &buffer = made.emplace_back();

    // The stages of a pipeline hold wavelets too.
    depth = std::max(depth, latency + 1);
    buffer.capacity =
        static_cast<uint8_t>(fabric->options.seed ? 1 + (nextRandom() % depth) : depth);
    buffer.latency = static_cast<uint8_t>(latency);
    buffer.color = static_cast<int8_t>(color);
    buffer.queue = static_cast<int8_t>(queue);
    return buffer;
  };
  const auto addQueues = [&](const auto &configs, const auto &depths, int latency, auto &indices) {
    for (int queue = 0; queue < queueCount; ++queue) {
      const bool isUsed = configs[queue].isUsed || configs[queue].isInitialized;
      indices[queue] = static_cast<int8_t>(isUsed ? made.size() : -1);
      if (isUsed)
        add(depths[queue], latency, configs[queue].color, queue);
    }
  };

  addQueues(program->outputQueues, architecture.outputDepth, fabric->costs.rampUp, outputBuffers);
  for (Buffer &output : made)
    bindOutput(output, output.color);
  for (const Channel &channel : channelStorage) {
    uint8_t sources = program->changesRoutes ? 0xf : 0;
    for (const Route &route : channel.config.positions)
      sources |= route.rx;
    for (int direction = 0; direction < ramp; ++direction) {
      if (!hasBit(sources, direction) || !hasNeighbour(direction))
        continue;
      Buffer &link = add(linkDepth, fabric->costs.hop, channel.color, -1);
      link.source = static_cast<uint8_t>(direction);
      link.channel = static_cast<int8_t>(&channel - channels);
    }
  }
  if (made.size() > 64)
    failAt(channels[0].config.location,
           "more than 64 output queues and incoming routes on one PE are not supported");
  firstInput = static_cast<uint8_t>(made.size());

  addQueues(program->inputQueues, architecture.inputDepth, fabric->costs.rampDown, inputBuffers);
  for (int color = 0; color < colorCount && !architecture.isWse3; ++color) {
    const bool canArrive = findChannel(color) >= 0 || hasBit(program->hostToDeviceColors, color);
    const bool hasTask = program->tasks[color].isData || !program->controlTasks.empty();
    if ((hasBit(program->queuelessColors, color) || (canArrive && hasTask)) &&
        std::ranges::count(program->inputQueues, color, &QueueConfig::color) == 0)
      add(linkDepth, fabric->costs.rampDown, color, -1);
  }
  bufferStorage.assign(made.begin(), made.end());
  buffers = bufferStorage.data();
}

Pe::Pe(Fabric &owner, int column, int row, std::pmr::memory_resource *arena)
    : fabric(&owner), operations(arena), memory(arena), frames(arena), registers(arena),
      bufferStorage(arena), channelStorage(arena) {
  x = static_cast<uint16_t>(column);
  y = static_cast<uint16_t>(row);
  index = (row * owner.width) + column;
  randomState = (owner.options.seed * 0x9e3779b97f4a7c15) + (uint64_t{index} << 32);
  const Tile &tile = owner.layout.tiles[index];
  program = &owner.layout.programs[tile.program];
  memory.reserve(program->image.size() + program->stackBytes + 16);
  memory.assign(program->image.begin(), program->image.end());
  operations.reserve(1);
  frames.reserve(2);
  registers.reserve(program->slots + 16);
  activated = program->activated;
  blocked = program->blocked;
  blockedThreads = program->blockedMicrothreads;

  channelStorage.reserve(colorCount - std::ranges::count(tile.colors, 0));
  for (int color = 0; color < colorCount; ++color) {
    if (tile.colors[color] == 0 && !hasBit(program->routedLater, color))
      continue;
    Channel &channel = channelStorage.emplace_back();
    channel.color = static_cast<int8_t>(color);
    if (tile.colors[color] != 0)
      channel.config = owner.layout.configs[tile.colors[color] - 1];
    channel.moveSwitch(channel.config.position);
  }
  channels = channelStorage.data();
  const auto hasFilter = [](const Channel &c) {
    return c.config.filter.kind != Filter::Kind::None;
  };
  if (std::ranges::count_if(channelStorage, hasFilter) > filterCount)
    failAt(channelStorage.back().config.location,
           concat("a PE has only ", filterCount, " filters"));
  addBuffers();
  bindInputs();

  for (const int site : program->initialDsrLoads)
    loadDsr(program->sites[site], nullptr);
  for (const InitialSetting &setting : program->initialSettings) {
    lastLocation = setting.location;
    runIntrinsic(setting.intrinsic, setting.arguments.data());
  }
}

void Pe::connect() {
  for (int direction = 0; direction < ramp; ++direction) {
    const Pe *other = neighbour(direction);
    // A buffer takes its own color, unless its partner color has claimed that by a swap.
    for (const bool takesPartner : {false, true}) {
      for (int i = 0; other && i < other->firstInput; ++i) {
        const Buffer &link = other->buffers[i];
        if (link.source != (direction ^ 1))
          continue;
        const ColorConfig &config = other->channels[link.channel].config;
        if (takesPartner && !(direction <= east ? config.swapsX : config.swapsY))
          continue;
        if (const int sender = findChannel(link.color ^ (takesPartner ? 1 : 0)); sender >= 0)
          channels[sender].next[direction] = static_cast<int8_t>(i);
      }
    }
  }
}

} // namespace tessera::sim
