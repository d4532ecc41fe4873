#include <array>

#include "isoplan/expr/time/time_zone.h"
#include "isoplan/native/kernels/time/field_reader.h"
#include "isoplan/native/kernels/time/moments.h"
#include "isoplan/native/kernels/time/parts.h"
#include "isoplan/types/ascii.h"

namespace isoplan::native {
namespace {

using Code = TimeField::Code;

// The numbers that were read, by code.
class Fields {
 public:
  Fields(size_t rows, Arena& arena) : rows_(rows), arena_(arena) {}

  void set(Code code, const int64_t* numbers) { read_[static_cast<size_t>(code)] = numbers; }
  const int64_t* find(Code code) const { return read_[static_cast<size_t>(code)]; }

  Moments moments(int32_t century_start) {
    auto* seconds = arena_.allocate<int32_t>(rows_);
    const int32_t* offsets = narrow(Code::Offset);
    const int32_t* nanos = narrow(Code::Fraction);
    if (const int64_t* epoch = find(Code::Epoch)) {
      auto* days = arena_.allocate<int32_t>(rows_);
      for (size_t row = 0; row < rows_; ++row) {
        const Divided local = divide<kSecondsPerDay>(epoch[row] + offsets[row]);
        days[row] = static_cast<int32_t>(local.quotient);
        seconds[row] = static_cast<int32_t>(local.remainder);
      }
      return {rows_, days, seconds, nanos, offsets};
    }
    const int64_t* meridiems = find(Code::Meridiem);
    const int32_t* hours =
        !meridiems ? narrow(Code::Hour) : compute([=, of_half = find(Code::Hour12)](size_t row) {
          return static_cast<int32_t>(of_half[row]) % 12 + 12 * (meridiems[row] - 1);
        });
    // Past the end of the day a time starts again, and so does not come back as it was read.
    for_each_row(rows_, [=, minutes = narrow(Code::Minute),
                         rest = narrow(Code::Second)](size_t row) {
      const auto sum = static_cast<uint32_t>(hours[row] * 3'600 + minutes[row] * 60 + rest[row]);
      seconds[row] = static_cast<int32_t>(sum < kSecondsPerDay ? sum : 0);
    });
    return {rows_, days(century_start), seconds, nanos, offsets};
  }

 private:
  template <class Number>
  const int32_t* compute(Number number) {
    auto* out = arena_.allocate<int32_t>(rows_);
    for_each_row(rows_, [=](size_t row) { out[row] = static_cast<int32_t>(number(row)); });
    return out;
  }

  // What the format leaves out is the first of its kind.
  const int32_t* narrow(Code code, int32_t first = 0) {
    if (const int64_t* numbers = find(code))
      return compute([=](size_t row) { return numbers[row]; });
    if (first != 0) return compute([=](size_t) { return first; });
    return zeros_ ? zeros_ : zeros_ = compute([](size_t) { return 0; });
  }

  const int32_t* days_of_weeks() {
    const int32_t* weekdays = narrow(find(Code::Weekday)       ? Code::Weekday
                                     : find(Code::WeekdayName) ? Code::WeekdayName
                                                               : Code::SundayWeekday,
                                     1);
    return compute(
        [=, years = narrow(Code::IsoYear), weeks = narrow(Code::IsoWeek, 1)](size_t row) {
          const int32_t in_first_week = days_from_civil({years[row], 1, 4});
          return in_first_week - iso_weekday(in_first_week) + 7 * (weeks[row] - 1) +
                 (weekdays[row] + 6) % 7 + 1;
        });
  }

  const int32_t* days(int32_t century_start) {
    if (find(Code::IsoYear)) return days_of_weeks();
    const int32_t* years = find(Code::Year)
                               ? narrow(Code::Year)
                               : compute([=, last = narrow(Code::ShortYear)](size_t row) {
                                   return century_start + floor_mod(last[row] - century_start, 100);
                                 });
    const bool by_ordinal = find(Code::OrdinalDay) != nullptr;
    const int32_t* months = by_ordinal          ? compute([](size_t) { return 1; })
                            : find(Code::Month) ? narrow(Code::Month)
                            : find(Code::MonthName)
                                ? narrow(Code::MonthName)
                                : compute([quarters = narrow(Code::Quarter, 1)](size_t row) {
                                    return 3 * quarters[row] - 2;
                                  });
    return compute([=, days = narrow(by_ordinal ? Code::OrdinalDay : Code::Day, 1)](size_t row) {
      return days_from_civil({years[row], months[row], days[row]});
    });
  }

  size_t rows_;
  Arena& arena_;
  std::array<const int64_t*, kTimeCodes> read_{};
  const int32_t* zeros_ = nullptr;
};

class TimeParser {
 public:
  TimeParser(const Type& type, TimeFormat format, int32_t century_start)
      : format_(std::move(format)),
        century_start_(century_start),
        id_(type.id()),
        unit_(type.unit()) {
    if (type.is(TypeId::Datetime) && !type.zone().empty() && !format_.has_instant()) {
      zone_ = &TimeZone::named(type.zone());
    }
  }

  void operator()(KernelCall& call) const {
    // Each field has arrays of its own, which for this many rows stay in the first-level cache.
    constexpr size_t kRows = 256;
    char* out = call.arena.allocate<char>(call.rows * sizeof(int64_t));
    call.result.values = out;
    Bool* good = call.arena.filled<Bool>(call.rows, 1);
    if (call.result.valid) std::copy_n(call.result.valid, call.rows, good);
    for (size_t first = 0; first < call.rows; first += kRows) {
      const Arena::Mark mark = call.arena.mark();
      const size_t rows = std::min(kRows, call.rows - first);
      const Moments moments = read(call.operand<Text>(0) + first, rows, good + first, call.arena);
      if (id_ == TypeId::Date) {
        std::copy_n(moments.days, rows, reinterpret_cast<int32_t*>(out) + first);
      } else {
        to_ticks(moments, reinterpret_cast<int64_t*>(out) + first, good + first);
      }
      call.arena.rewind(mark);
    }
    call.reject_unless(good);
  }

 private:
  Moments read(const Text* texts, size_t rows, Bool* good, Arena& arena) const {
    Fields fields(rows, arena);
    FieldReader reader(texts, rows, good, arena);
    for (size_t i = 0; i < format_.fields().size(); ++i) {
      fields.set(format_.fields()[i].code, reader.read(format_, i));
    }
    uint64_t* faults = reader.finish();
    const Moments moments = fields.moments(century_start_);
    // A field that is out of range, or at odds with another, does not come back as it was read.
    auto* back = arena.allocate<int64_t>(rows);
    for (const TimeField& field : format_.fields()) {
      if (field.code == Code::Literal) continue;
      moments.get(field.code, back);
      for_each_row(rows, [=, numbers = fields.find(field.code)](size_t row) {
        faults[row] |= back[row] ^ numbers[row];
      });
    }
    for_each_row(rows, [=](size_t row) { good[row] = faults[row] == 0; });
    return moments;
  }

  void to_ticks(const Moments& moments, int64_t* out, Bool* good) const {
    const int64_t whole = id_ == TypeId::Datetime ? 1 : 0;
    for_each_row(moments.rows, [=, m = moments](size_t row) {
      out[row] = whole * (m.days[row] * kSecondsPerDay - m.offsets[row]) + m.seconds[row];
    });
    for (size_t row = 0; zone_ && row < moments.rows; ++row) {
      out[row] -= zone_->offset_of_local(out[row]);
    }
    for_each_row(moments.rows, [=, nanos = moments.nanos, scale = ticks_per_second(unit_),
                                per_tick = static_cast<double>(nanos_per_tick(unit_)),
                                most = (INT64_MAX - 1) / ticks_per_second(unit_)](size_t row) {
      const double exact = nanos[row] / per_tick;
      const auto fraction = static_cast<int32_t>(exact);
      // The earliest time lies within the second before -most. A sum that overflows changes sign.
      const int64_t seconds = out[row];
      out[row] = static_cast<int64_t>(static_cast<uint64_t>(seconds) * scale + fraction);
      good[row] &= (fraction == exact) & (seconds >= -most - 1) & (seconds <= most) &
                   ((out[row] ^ seconds) >= 0);
    });
  }

  TimeFormat format_;
  int32_t century_start_;
  TypeId id_;
  TimeUnit unit_;
  const TimeZone* zone_ = nullptr;
};

Kernel parsing(const Expr& call) {
  const Type& type = call.type();
  const Value start = type.is(TypeId::Time) ? Value() : call.option("century_start");
  const auto century_start = static_cast<int32_t>(start.is_null() ? 2000 : start.as_int());
  return {TimeParser(type, TimeFormat(call.option("format").as_string()), century_start),
          {.code = "bad_date",
           .message = "The text is not a " + type.to_string() + " in the stated format",
           .suggestion = type.is(TypeId::Date) || type.unit() == TimeUnit::Nano
                             ? "check the format, or pass strict=False to get null"
                             : "check the format, pass time_unit='ns' to keep nine digits of a "
                               "second, or pass strict=False to get null"}};
}

}  // namespace

void add_time_parsing_kernels(KernelTable& table) {
  for (const char* name : {"str.to_date", "str.to_datetime", "str.to_time"}) table[name] = parsing;
}

}  // namespace isoplan::native
