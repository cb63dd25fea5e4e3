// What passes into and out of a network.
#pragma once

namespace nanet {
namespace features {

/// One event's numbers, as one word of a stream.
template <class Value, unsigned Count>
struct Values {
  Value of[Count];
};

}  // namespace features
}  // namespace nanet
