// Says who waits for what when a run stalls, and what is left over when it ends.
#include "runtime/sim/machine/Fabric.h"

#include <algorithm>

namespace tessera::sim {

Location Pe::location() const {
  for (size_t i = frames.size(); i-- > 0;)
    if (const Location where = frames[i].function->locations[std::max(frames[i].pc - 1, 0)];
        where.isUsers())
      return where;
  return lastLocation;
}

void Pe::failAt(Location where, const std::string &message) const {
  throw Failure(where, name() + ": " + message);
}

void Pe::warn(const std::string &message, const std::string &detail) const {
  fabric->diagnostics.warn(location(), message, name() + ": ", detail);
}

std::string Pe::describeDsr(int dsr) const {
  const int id = program->dsrs[dsr];
  return concat("DSR ", id % dsrsPerFile, " of ", dsrFileNames[id / dsrsPerFile]);
}

static std::string describeDirections(uint8_t mask) {
  std::string text;
  for (int direction = 0; direction <= ramp; ++direction)
    if (hasBit(mask, direction))
      text += concat(text.empty() ? "" : " and ", directionNames[direction]);
  return text.empty() ? "nowhere" : text;
}

/// Empty if this operand is not the one that holds the operation up.
std::string Pe::describeStall(const Stream &stream, int64_t remaining) const {
  if (!stream.isFabric() ||
      buffers[stream.resource].isEmpty() != (stream.kind == Stream::Kind::FabricIn))
    return {};
  const Buffer &queue = buffers[stream.resource];
  const bool isInput = stream.kind == Stream::Kind::FabricIn;
  std::string text = concat(isInput ? "to receive " : "to send ",
                            remaining > Operation::endless / 2 ? "" : concat(remaining, " more "),
                            "wavelets on color ", int{queue.color},
                            queue.queue < 0 ? ""
                                            : concat(isInput ? " (input queue " : " (output queue ",
                                                     int{queue.queue}, ")"));
  const int channel = findChannel(queue.color);
  if (channel < 0)
    return text + (hasBit(program->hostToDeviceColors, queue.color) ? " from the host"
                                                                    : ", which has no route here");
  const Route route = channels[channel].route;
  const uint8_t partners = isInput ? route.rx : route.tx;
  text += concat(isInput ? " from " : " to ", describeDirections(partners));
  for (int direction = 0; direction < ramp; ++direction)
    if (hasBit(partners, direction))
      text += neighbour(direction) ? ", " + neighbour(direction)->name() : ", off the rectangle";
  if (!hasBit(isInput ? route.tx : route.rx, ramp))
    text += concat("; but the route's '", isInput ? "tx" : "rx", "' lacks RAMP");
  return text;
}

std::string Pe::describeStuck(int i) const {
  const Buffer &buffer = buffers[i];
  const std::string text = concat(buffer.size(), buffer.size() == 1 ? " wavelet" : " wavelets",
                                  " on color ", int{buffer.color});
  if (i >= firstInput)
    return text + " in an input queue, which " +
           (buffer.isInUse ? "a stalled operation" : "nothing") + " reads";
  const Channel &channel = channels[buffer.channel];
  std::string reason = "the way to " + describeDirections(channel.route.tx) + " is full";
  if (channel.config.isTornDown)
    reason = "the color is in teardown";
  else if (!hasBit(channel.route.rx, buffer.source))
    reason = "the route receives from " + describeDirections(channel.route.rx);
  else if (hasBit(channel.route.tx, ramp) && channel.next[ramp] < 0)
    reason = "no input queue is bound to the color";
  return concat(text, " from ", directionNames[buffer.source], " in the router: ", reason);
}

void Pe::listWaits(std::vector<Wait> &waits) const {
  for (unsigned rest = liveThreads; rest != 0; rest &= rest - 1) {
    const int thread = std::countr_zero(rest);
    const Operation &operation = operationOn(thread);
    std::string what = hasBit(blockedThreads, thread) ? "to be unblocked" : "";
    for (const int i : {1, 2, 0})
      what = what.empty() ? describeStall(operation.streams[i], operation.remaining) : what;
    waits.push_back(
        {operation.count == Operation::endless ? Wait::Kind::EndlessOperation
                                               : Wait::Kind::Operation,
         operation.location,
         concat(name(), ": ",
                thread == mainThread ? "'" + frames[0].function->name + "'"
                                     : concat("microthread ", thread),
                " waits in @", operation.code->name, ' ', what.empty() ? "on a FIFO" : what)});
  }
  for (int i = 0; i < std::ssize(bufferStorage); ++i) {
    if (buffers[i].isEmpty() || (i < firstInput && buffers[i].channel < 0))
      continue;
    const int channel = findChannel(buffers[i].color);
    waits.push_back({Wait::Kind::Wavelets,
                     channel < 0 ? location() : channels[channel].config.location,
                     concat(name(), ": ", describeStuck(i))});
  }
  if (hasHostInput)
    waits.push_back(
        {Wait::Kind::Wavelets, location(), name() + ": wavelets from the host, unread"});
  if (!isInLaunch || state != State::Idle)
    return;
  std::string text = name() + ": no task can run, and unblock_cmd_stream() has not been called";
  for (uint64_t rest = activated & blocked; rest != 0; rest &= rest - 1)
    if (const Entry &task = program->tasks[std::countr_zero(rest)]; task.exists())
      text += "; '" + program->functions[task.function].name + "' is activated but blocked";
  const Entry &launched = program->exports[fabric->commands[nextCommand - 1].id].entry;
  waits.push_back({Wait::Kind::Launch, program->functions[launched.function].location, text});
}

namespace {

/// The first few waits of each kind, and the number of all.
class WaitList {
public:
  explicit WaitList(std::span<const Pe> pes) {
    constexpr size_t shown = 8;
    std::vector<Wait> found;
    for (const Pe &pe : pes) {
      found.clear();
      pe.listWaits(found);
      for (const Wait &wait : found)
        if (counts[wait.kind]++ < shown)
          waits.push_back(wait);
    }
  }

  const Wait *first(Wait::Kind kind) const {
    const auto found = std::ranges::find(waits, kind, &Wait::kind);
    return found == waits.end() ? nullptr : &*found;
  }

  std::string lines(Wait::Kind kind) {
    std::string text;
    size_t hidden = counts[kind];
    for (const Wait &wait : waits) {
      if (wait.kind != kind)
        continue;
      text += concat("\n  ", wait.location.file ? wait.location.str() + ": " : "", wait.text);
      --hidden;
    }
    return hidden == 0 ? text : concat(text, "\n  and ", hidden, " more of the kind");
  }

private:
  std::vector<Wait> waits;
  std::map<Wait::Kind, size_t> counts;
};

} // namespace

void Fabric::reportStall() const {
  using enum Wait::Kind;
  const Command &command = commands[finished];
  std::string what = concat("the streaming copy from color ", command.id, " never gets its data");
  if (command.kind == Command::Kind::Launch)
    what = "the launch of '" + layout.names[command.id].name + "' never unblocks";
  else if (!command.copy.streaming)
    what = "the copy of '" + layout.names[command.id].name + "' never finishes";
  WaitList list(pes);
  const Wait *culprit = list.first(Operation) ? list.first(Operation) : list.first(Launch);
  throw Failure(culprit ? culprit->location : Location(),
                concat(list.first(Operation) ? "deadlock: " : "", what, " on ",
                       command.unfinished.load(), " of ",
                       command.copy.region.width * command.copy.region.height, " PEs",
                       list.lines(Operation), list.lines(EndlessOperation), list.lines(Wavelets),
                       list.lines(Launch)));
}

void Fabric::reportCycleLimit() const {
  const Pe &pe = pes[std::ranges::min_element(wakeTimes) - wakeTimes.begin()];
  pe.fail("still running at the limit of ", options.cycleLimit, " cycles");
}

void Fabric::checkQuiet() const {
  using enum Wait::Kind;
  const bool isRunning = std::ranges::any_of(wakeTimes, [](uint64_t at) { return at != never; });
  if (isRunning && finished == commands.size())
    return diagnostics.warn({}, "the program is still running when the host stops it");
  WaitList list(pes);
  if (finished < commands.size()) {
    // Published programs forget to unblock where no command follows.
    if (finished + 1 < commands.size() || commands.back().kind != Command::Kind::Launch ||
        isRunning || !list.first(Launch) || list.first(Operation) || list.first(Wavelets) ||
        diagnostics.isStrict())
      reportStall();
    diagnostics.warn(list.first(Launch)->location, "the last launch never unblocks");
  }
  if (const Wait *wait = list.first(Wavelets))
    throw Failure(wait->location, "wavelets are left in the fabric at the end" +
                                      list.lines(Wavelets) + list.lines(Operation));
  for (const Wait::Kind kind : {Operation, EndlessOperation})
    if (const Wait *wait = list.first(kind))
      diagnostics.warn(wait->location,
                       "operations are still pending at the end" + list.lines(kind));
}

} // namespace tessera::sim
