// One processing element: its router, its compute element (CE) and its memory.
#ifndef TESSERA_RUNTIME_SIM_MACHINE_PE_H
#define TESSERA_RUNTIME_SIM_MACHINE_PE_H

#include "runtime/sim/machine/Buffer.h"
#include "runtime/sim/machine/Operation.h"

#include <memory_resource>
#include <span>

namespace tessera::sim {

class Fabric;
struct Command;

inline constexpr uint64_t never = UINT64_MAX;

/// One color in one router.
struct alignas(64) Channel {
  /// The route at the current position of the switch.
  Route route;
  int8_t color = 0;
  /// For each direction, the buffer that takes this color: the neighbour's, or for the ramp our
  /// own input queue. -1 if there is none.
  std::array<int8_t, 5> next = {-1, -1, -1, -1, -1};
  ColorConfig config;

  void moveSwitch(int position);
  void advanceSwitch();
};

/// What one PE is waiting for, for a report.
struct Wait {
  enum class Kind : uint8_t { Operation, EndlessOperation, Wavelets, Launch };
  Kind kind;
  Location location;
  std::string text;
};

class alignas(64) Pe {
public:
  //===--- Wiring.cpp ---===//

  Pe(Fabric &owner, int column, int row, std::pmr::memory_resource *arena);
  /// Once every PE is loaded.
  void connect();

  //===--- Tasks.cpp ---===//

  /// Simulates one cycle, and returns the next one in which anything can happen unprompted.
  uint64_t step(uint64_t now);
  void sendFromHost(int color, uint32_t data);
  std::deque<uint32_t> &receivedByHost(int color);

  //===--- Reports.cpp ---===//

  void listWaits(std::vector<Wait> &waits) const;
  std::string name() const { return concat("PE (", x, ", ", y, ")"); }

private:
  friend class Fabric;

  enum class State : uint8_t { Idle, Running, Streaming };
  enum class Progress : uint8_t { Stalled, Advanced, Finished, Interrupted };
  /// The synchronous operation of the running task counts as one more thread.
  static constexpr int mainThread = microthreadCount;
  static constexpr int8_t hostChannel = -2;

  /// Abandons an instruction, which has changed nothing yet, until the task can go on.
  struct Retry {};

  struct Frame {
    const Function *function;
    int pc, firstRegister, stackAddress;
  };

  /// What few programs use.
  struct Extras {
    std::vector<Dsr> dsrs;
    std::vector<Fifo> fifos;
    std::map<int, std::deque<uint32_t>> fromHost, toHost;
    std::string line;
    uint32_t random = 0xdeadbeef;
    bool isTimerOn = false;
    /// While it is on, the cycle at which the timer read 0; otherwise its value.
    uint64_t timer = 0;
    uint32_t pendingTeardowns = 0;
    uint16_t pendingFlushes = 0;
  };

  // Wiring.cpp
  void addBuffers();
  int findChannel(int color) const;
  int findInput(int color) const;
  void bindOutput(Buffer &buffer, int color) const;
  void bindInputs();
  bool hasNeighbour(int direction) const;
  Pe *neighbour(int direction) const;

  // Router.cpp
  bool route(uint64_t now);
  bool forward(int from, uint8_t &busyLinks, uint64_t now);
  Wavelet obey(Channel &channel, Wavelet wavelet);
  [[gnu::cold]] void reportDeadEnd(const Channel &channel, int direction) const;

  // Router.h
  void deliver(int input, Wavelet wavelet, uint64_t now);
  Wavelet takeInput(int input, uint64_t now);
  void send(int output, Wavelet wavelet, uint64_t now);

  // Tasks.cpp
  bool stepTasks(uint64_t now);
  bool stepRarities(uint64_t now);
  bool startTask(uint64_t now);
  int taskOf(const Buffer &input) const;
  int pickTask(uint64_t ready);
  void startWaveletTask(int input, uint64_t now);
  void startHandler();
  void enter(const Entry &entry, std::span<const uint32_t> arguments);
  bool hasCommand();
  void runCommand();
  void copy(const Command &command);
  void complete(Completion completion);
  uint64_t nextRandom();

  // Interpreter.cpp
  void interpret(uint64_t now);
  void pushFrame(int function, int firstRegister);
  uint8_t *access(int64_t address, int size, bool isWrite);
  uint64_t divide(const Instruction &instruction, uint64_t a, uint64_t b) const;

  // Intrinsics.cpp
  uint64_t runIntrinsic(Intrinsic intrinsic, const uint64_t *arguments);
  uint64_t configure(Intrinsic intrinsic, const uint64_t *arguments);
  Channel &configuredChannel(uint64_t color);
  void rebindQueue(bool isInput, uint64_t queue, uint64_t color);
  void print(const std::string &text);
  Extras &extras();

  // Operations.cpp
  /// Returns false if it has to wait for its cycle first.
  bool startOperation(const Site &site, const uint64_t *registers, uint64_t now);
  void openStream(Stream &stream, const Operand &operand, const uint64_t *registers,
                  OperationOptions &options);
  void attachQueue(Stream &stream) const;
  int64_t lengthOf(const Stream &stream, bool isDestination) const;
  int64_t countElements(const Operation &operation) const;
  int ticksPerElement(const Operation &operation) const;
  void runInMemory(Operation &operation);
  int chooseMicrothread(const Operation &operation) const;
  void launchOperation(const Operation &operation);
  void saveAddress(const Stream &stream, int64_t count);
  void finishOperation(Operation &operation, bool isInterrupted);
  Dsr &dsrOf(const Operand &operand, const uint64_t *registers);
  void loadDsr(const Site &site, const uint64_t *registers);
  /// Returns false if it has to wait.
  bool stepMap(const Instruction &instruction, uint64_t *registers, uint64_t now);

  // Microthreads.cpp
  bool stepOperations(uint64_t now);
  Progress advancePlain(Operation &operation, uint64_t now);
  Progress advance(Operation &operation, uint64_t now);
  Progress checkFifo(const Operation &operation, const Stream &stream, bool isWrite);
  bool canSend(const Stream &stream, uint64_t now);
  uint32_t take(Operation &operation, int source, uint64_t now);
  void put(Operation &operation, uint32_t value, uint64_t now);
  void resumeTask(const Operation &operation, bool isComplete);
  Operation &operationOn(int thread) { return operations[operationSlots[thread]]; }
  const Operation &operationOn(int thread) const { return operations[operationSlots[thread]]; }

  // Hazards.cpp
  void checkBounds(const Stream &stream, Span span, Location location);
  void checkOverlap(const Operation &operation) const;
  void checkAgainstMicrothreads(const Operation &operation);
  void checkTouch(Span span, bool isWrite);
  void checkFree(const Stream &stream);
  /// Fails, or throws `Retry`.
  [[noreturn]] void conflict(int thread, const std::string &message);
  std::pair<const Object *, Span> variableAt(int64_t address) const;
  std::string describeAddress(int64_t address) const;

  // Reports.cpp
  /// The innermost place in the user's own code.
  Location location() const;
  std::string describeDsr(int dsr) const;
  std::string describeStall(const Stream &stream, int64_t remaining) const;
  std::string describeStuck(int index) const;
  [[noreturn]] void failAt(Location where, const std::string &message) const;
  template <typename... Text>
  [[noreturn, gnu::cold]] void fail(const Text &...text) const {
    failAt(location(), concat(text...));
  }
  void warn(const std::string &message, const std::string &detail = {}) const;

  // What every cycle touches comes first.
  Fabric *fabric = nullptr;
  /// Output queues and links, then from `firstInput` the input queues.
  Buffer *buffers = nullptr;
  Channel *channels = nullptr;
  /// Which buffers hold wavelets: those before `firstInput`, and the others.
  uint64_t routable = 0;
  uint32_t arrived = 0;
  uint32_t index = 0;
  /// Until this cycle, something that is already under way may become visible.
  uint64_t alertUntil = 0;
  /// In ticks: when the running task may go on, and when the CE can next issue an element.
  uint64_t readyAt = 0, issueAt = 0;

  uint16_t liveThreads = 0;
  uint16_t flushingQueues = 0;
  uint8_t blockedThreads = 0;
  State state = State::Idle;
  bool hasHostInput = false, isInLaunch = false, carry = false;
  uint8_t firstInput = 0, nextRouted = 0, nextThread = 0, nextTask = 0;
  std::array<int8_t, mainThread + 1> operationSlots = {-1, -1, -1, -1, -1, -1, -1, -1, -1};
  std::pmr::vector<Operation> operations;
  std::pmr::vector<uint8_t> memory;

  const Program *program = nullptr;
  uint64_t activated = 0, blocked = 0, highPriority = 0;
  uint32_t nextCommand = 0, taskSerial = 0;
  uint16_t x = 0, y = 0;
  std::pmr::vector<Frame> frames;
  std::pmr::vector<uint64_t> registers;
  std::array<int8_t, queueCount> inputBuffers = {}, outputBuffers = {};
  std::pmr::vector<Buffer> bufferStorage;
  std::pmr::vector<Channel> channelStorage;
  uint64_t launchedAt = 0, randomState = 0;
  /// A place to blame while no task runs.
  Location lastLocation;
  std::unique_ptr<Extras> rarities;
};

} // namespace tessera::sim

#endif // TESSERA_RUNTIME_SIM_MACHINE_PE_H
