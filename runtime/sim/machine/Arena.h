// Memory for the PEs. Each PE's parts lie together, and a large rectangle lies on huge pages:
// a sweep over a whole wafer would otherwise spend its time on page faults and TLB misses.
#ifndef TESSERA_RUNTIME_SIM_MACHINE_ARENA_H
#define TESSERA_RUNTIME_SIM_MACHINE_ARENA_H

#include <memory_resource>
#include <mutex>

#include <sys/mman.h>

namespace tessera::sim {

/// Frees nothing until it ends. Any thread may allocate.
class Arena : public std::pmr::memory_resource {
  class HugePages : public std::pmr::memory_resource {
    static constexpr size_t pageSize = 2 << 20;
    static std::align_val_t alignmentFor(size_t size, size_t alignment) {
      return std::align_val_t{size >= pageSize ? pageSize : alignment};
    }
    void *do_allocate(size_t size, size_t alignment) override {
      void *block = operator new(size, alignmentFor(size, alignment));
      if (size >= pageSize)
        madvise(block, size, MADV_HUGEPAGE);
      return block;
    }
    void do_deallocate(void *block, size_t size, size_t alignment) override {
      operator delete(block, alignmentFor(size, alignment));
    }
    bool do_is_equal(const memory_resource &other) const noexcept override {
      return this == &other;
    }
  };

  void *do_allocate(size_t size, size_t alignment) override {
    const std::scoped_lock lock(mutex);
    return blocks.allocate(size, alignment);
  }
  void do_deallocate(void *, size_t, size_t) override {}
  bool do_is_equal(const memory_resource &other) const noexcept override { return this == &other; }

  std::mutex mutex;
  HugePages pages;
  std::pmr::monotonic_buffer_resource blocks{&pages};
};

} // namespace tessera::sim

#endif // TESSERA_RUNTIME_SIM_MACHINE_ARENA_H
