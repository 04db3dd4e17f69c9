// Rules for the standard algorithms, where a count or a distance is only compared with zero. They
// are exact: a range that can be read only once, or whose elements are classes, is still read
// whole.
#pragma once

#include <algorithm>
#include <iterator>
#include <tessera/tessera.h>
#include <type_traits>

namespace tessera {
namespace algorithm {

template <typename Iterator>
using Category = typename std::iterator_traits<Iterator>::iterator_category;

template <typename Iterator, typename T>
TESSERA_NO_REWRITE bool search(Iterator first, Iterator last, const T &x, std::input_iterator_tag) {
  return std::count(first, last, x) != 0;
}

template <typename Iterator, typename T>
bool search(Iterator first, Iterator last, const T &x, std::forward_iterator_tag) {
  return std::find(first, last, x) != last;
}

// Counting takes vectors and std::find does not, so this counts a block at a time.
template <typename Iterator, typename T>
TESSERA_NO_REWRITE bool search(Iterator first, Iterator last, const T &x,
                               std::random_access_iterator_tag) {
  constexpr int block = 256;
  for (; last - first > block; first += block)
    if (std::count(first, first + block, x) != 0)
      return true;
  return std::count(first, last, x) != 0;
}

template <typename Iterator, typename T>
TESSERA_OP("std.has(first, last, x: byref)")
bool has(Iterator first, Iterator last, const T &x) {
  // A class may compare in a way that the program can see.
  using Element = typename std::iterator_traits<Iterator>::value_type;
  using Way = typename std::conditional<std::is_scalar<T>::value && std::is_scalar<Element>::value,
                                        Category<Iterator>, std::input_iterator_tag>::type;
  return algorithm::search(first, last, x, Way());
}

template <typename Iterator>
TESSERA_OP("std.empty(first, last)")
TESSERA_NO_REWRITE bool empty(Iterator first, Iterator last) {
  return std::is_base_of<std::forward_iterator_tag, Category<Iterator>>::value
             ? first == last
             : std::distance(first, last) == 0;
}

} // namespace algorithm
} // namespace tessera

TESSERA_OP_NAMED("std.count(first, last, x: byref) = std::count")
TESSERA_OP_NAMED("std.distance(first, last) = std::distance")

TESSERA_VARIABLES("a, b, x")
TESSERA_RULE("std.count(a, b, x) > 0 -> std.has(a, b, x)")
TESSERA_RULE("std.count(a, b, x) != 0 -> std.has(a, b, x)")
TESSERA_RULE("std.distance(a, b) == 0 -> std.empty(a, b)")
