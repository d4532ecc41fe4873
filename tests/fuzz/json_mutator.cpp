// Changing bytes seldom leaves JSON valid, so most mutations change one value of the document.
#include <algorithm>
#include <cmath>
#include <random>

#include "isoplan/types/json.h"
#include "target.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

namespace isoplan::fuzz {
namespace {

class JsonMutator {
 public:
  JsonMutator(const Value& document, unsigned seed) : random_(seed) {
    collect(document);
    chosen_ = nodes_[below(nodes_.size())];
  }

  Value mutated(const Value& node) {
    if (&node == chosen_) return changed(node);
    if (node.is<Value::List>()) {
      Value::List items;
      for (const Value& item : node.as_list()) items.push_back(mutated(item));
      return items;
    }
    if (!node.is<Value::Object>()) return node;
    Value::Object members;
    for (const auto& [key, member] : node.as_object()) members.emplace_back(key, mutated(member));
    return members;
  }

 private:
  size_t below(size_t bound) { return random_() % bound; }

  void collect(const Value& node) {
    nodes_.push_back(&node);
    if (node.is<Value::List>()) {
      for (const Value& item : node.as_list()) collect(item);
    } else if (node.is<Value::Object>()) {
      for (const auto& member : node.as_object()) collect(member.second);
    }
  }

  Value changed(const Value& node) {
    if (below(4) == 0) return *nodes_[below(nodes_.size())];
    if (below(3) > 0) {
      if (node.is<std::string>()) return changed_text(node.as_string());
      if (node.is<Value::List>()) return changed_items(node.as_list());
      if (node.is<Value::Object>()) return changed_items(node.as_object());
    }
    static const Value kEdges[] = {
        {},         true, 0,     -1,  2,  1000,       INT32_MAX,     INT64_MIN,      INT64_MAX,
        UINT64_MAX, -0.5, 1e308, NAN, "", "<script>", Value::List{}, Value::Object{}};
    return kEdges[below(std::size(kEdges))];
  }

  static std::string changed_text(std::string text) {
    const size_t size = text.size();
    text.resize(size + 32);
    text.resize(LLVMFuzzerMutate(reinterpret_cast<uint8_t*>(text.data()), size, text.size()));
    return text;
  }

  // One item is dropped, or takes another's place as well as its own.
  template <class Items>
  Items changed_items(Items items) {
    if (items.empty()) return items;
    const auto item = items[below(items.size())];
    const auto place = items.begin() + below(items.size());
    if (std::is_same_v<Items, Value::List> && below(2) == 0) {
      items.insert(place, item);
    } else {
      items.erase(place);
    }
    return items;
  }

  std::minstd_rand random_;
  std::vector<const Value*> nodes_;
  const Value* chosen_;
};

}  // namespace
}  // namespace isoplan::fuzz

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size,
                                          unsigned seed) {
  using namespace isoplan;
  const auto text = seed % 4 == 0 ? std::nullopt : fuzz::unless_refused([&] {
    const Value document = parse_json({reinterpret_cast<const char*>(data), size});
    return to_json(fuzz::JsonMutator(document, seed).mutated(document));
  });
  if (!text || text->size() > max_size) return LLVMFuzzerMutate(data, size, max_size);
  std::copy(text->begin(), text->end(), data);
  return text->size();
}
