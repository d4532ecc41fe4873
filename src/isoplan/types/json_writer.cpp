#include <algorithm>

#include "isoplan/types/format.h"
#include "isoplan/types/json.h"
#include "isoplan/types/json_tags.h"
#include "isoplan/types/valid_utf8.h"

namespace isoplan {
namespace {

void write_string(std::string& out, std::string_view text) {
  constexpr std::string_view kEscaped = "\"\\\b\f\n\r\t";
  constexpr std::string_view kLetters = "\"\\bfnrt";
  // A file's name may hold any bytes.
  if (!is_valid_utf8(text)) return write_string(out, as_valid_utf8(text));
  out += '"';
  for (const char c : text) {
    if (static_cast<unsigned char>(c) >= 0x20 && c != '"' && c != '\\') {
      out += c;
    } else if (const size_t index = kEscaped.find(c); index != std::string_view::npos) {
      out += {'\\', kLetters[index]};
    } else {
      out += format("\\u{:04x}", int{c});
    }
  }
  out += '"';
}

// The exact bytes matter: fingerprints are taken of them.
class JsonWriter {
 public:
  JsonWriter(int indent, bool sort_keys) : indent_(indent), sort_keys_(sort_keys) {}

  std::string text(const Value& value) && {
    write(value, 0);
    return std::move(out_);
  }

 private:
  static constexpr size_t kLineWidth = 100;
  static constexpr int kOneLine = -1;

  void write(const Value& value, int depth) {
    if (const auto* text = value.get_if<std::string>()) {
      write_string(out_, *text);
    } else if (value.is<Value::List>() || value.is<Value::Object>()) {
      if (indent_ == 0 || depth == kOneLine) {
        write_container(value, kOneLine);
      } else if (depth == 0 || !write_on_one_line(value)) {
        write_container(value, depth);
      }
    } else if (const std::string_view tag = json_tag(value); !tag.empty()) {
      out_ += format(R"({{"{}":{}"{}"}})", tag, indent_ > 0 ? " " : "", value.to_text());
    } else {
      out_ += value.to_text();
    }
  }

  bool write_on_one_line(const Value& container) {
    const size_t start = out_.size();
    give_up_at_ = line_start_ + kLineWidth;
    write_container(container, kOneLine);
    const bool fits = out_.size() < give_up_at_;
    give_up_at_ = SIZE_MAX;
    if (!fits) out_.resize(start);
    return fits;
  }

  void write_container(const Value& container, int depth) {
    std::vector<std::pair<std::string, const Value*>> entries;
    const auto* items = container.get_if<Value::List>();
    if (!items) {
      for (const auto& [key, member] : container.as_object())
        entries.emplace_back(escape_key(key), &member);
      if (sort_keys_) std::sort(entries.begin(), entries.end());
    }
    const size_t count = items ? items->size() : entries.size();
    const int inner = depth == kOneLine ? kOneLine : depth + 1;
    out_ += items ? '[' : '{';
    for (size_t i = 0; i < count && out_.size() < give_up_at_; ++i) {
      if (i > 0) out_ += indent_ > 0 && depth == kOneLine ? ", " : ",";
      start_line(inner);
      if (!items) {
        write_string(out_, entries[i].first);
        out_ += indent_ > 0 ? ": " : ":";
      }
      write(items ? (*items)[i] : *entries[i].second, inner);
    }
    if (count > 0) start_line(depth);
    out_ += items ? ']' : '}';
  }

  void start_line(int depth) {
    if (depth == kOneLine) return;
    out_ += '\n';
    line_start_ = out_.size();
    out_.append(static_cast<size_t>(depth) * indent_, ' ');
  }

  int indent_;
  bool sort_keys_;
  std::string out_;
  size_t line_start_ = 0;
  size_t give_up_at_ = SIZE_MAX;
};

}  // namespace

std::string to_json(const Value& value, int indent) {
  return JsonWriter(std::max(indent, 0), false).text(value);
}

std::string to_canonical_json(const Value& value) { return JsonWriter(0, true).text(value); }

}  // namespace isoplan
