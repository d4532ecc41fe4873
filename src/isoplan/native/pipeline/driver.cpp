#include "isoplan/native/pipeline/driver.h"

#include <chrono>
#include <mutex>
#include <numeric>
#include <utility>

#include <arrow/record_batch.h>

#include "isoplan/native/pipeline/turnstile.h"

namespace isoplan::native {
namespace {

// Fewer rows than this are not worth a thread; more would make parts leave the cache.
constexpr size_t kFewestPartRows = 16'384;
constexpr size_t kMostPartRows = 131'072;

// Cuts the pieces of a table in memory into shorter ones.
class ShortPieces final : public PieceReader {
 public:
  ShortPieces(std::unique_ptr<PieceReader> reader, size_t rows)
      : reader_(std::move(reader)), rows_(static_cast<int64_t>(rows)) {}

  std::optional<Piece> next() override {
    if (!rest_ || rest_->num_rows() == 0) {
      piece_ = reader_->next();
      if (!piece_) return std::nullopt;
      rest_ = piece_->decode();
    }
    BatchPtr batch = rest_->Slice(0, rows_);
    rest_ = rest_->Slice(batch->num_rows());
    return Piece{[batch] { return batch; }, std::exchange(piece_->rows_skipped_before, 0),
                 piece_->progress};
  }

 private:
  std::unique_ptr<PieceReader> reader_;
  int64_t rows_;
  std::optional<Piece> piece_;
  BatchPtr rest_;
};

class Driver {
 public:
  Driver(const Pass& pass, Context context, const Resources& resources)
      : pass_(pass),
        context_(context),
        resources_(resources),
        may_stop_early_(!pass.program.needs_every_row && !pass.digest),
        numbering_(context.workers),
        finishing_(context.workers),
        nanoseconds_(pass.program.instructions.size()) {
    const Feed& feed = pass.feed;
    if (feed.source)
      reader_ = feed.source->read({pass.program.requested_columns, feed.predicate, pass.digest});
    const size_t fewest = resources.morsel_rows > 0 ? 4 * resources.morsel_rows : kFewestPartRows;
    const size_t rows = feed.rows().value_or(SIZE_MAX);
    const size_t work = std::max(rows, pass.joined_rows);
    const size_t fan_out = work / std::max<size_t>(rows, 1);
    threads_ = std::clamp<size_t>(work / fewest, 1, context.workers.count());
    frame_part_rows_ =
        std::clamp(work / (4 * threads_), std::min(fewest, kMostPartRows), kMostPartRows);
    if (fan_out < 2) return;
    frame_part_rows_ = frame_part_rows_ / fan_out + 1;
    if (reader_) reader_ = std::make_unique<ShortPieces>(std::move(reader_), frame_part_rows_);
  }

  void run() {
    context_.workers.on_each_thread(threads_, [&](size_t worker) { work(worker); });
    // Had the parts run one by one, a satisfied sink would have ended the pass before this error.
    if (!failure_ || (may_stop_early_ && pass_.sink.is_satisfied()))
      return context_.workers.checkpoint();
    try {
      std::rethrow_exception(failure_);
    } catch (const Error& error) {
      const auto row = error.first().row;
      if (!row || !pass_.feed.source || !error.first().position.empty()) throw;
      throw error.within({.position = pass_.feed.source->locate(*row)});
    }
  }

  void share_out(double elapsed, std::map<int, double>& seconds) const {
    const auto sampled =
        static_cast<double>(std::accumulate(nanoseconds_.begin(), nanoseconds_.end(), int64_t{1}));
    // Workers also decode and encode, which is no step's doing.
    const double in_morsels = std::min(elapsed, morsel_seconds_ / static_cast<double>(threads_));
    for (size_t i = 0; i < nanoseconds_.size(); ++i) {
      const ir::Origin* origin = pass_.program.instructions[i].origin;
      if (origin)
        seconds[origin->step] += in_morsels * static_cast<double>(nanoseconds_[i]) / sampled;
    }
  }

 private:
  using Clock = std::chrono::steady_clock;

  void work(size_t worker) {
    Machine machine(pass_.program, pass_.feed, worker, finishing_, context_.memory);
    std::chrono::duration<double> in_morsels{};
    for (;;) {
      Part part;
      try {
        if (!take(part, worker)) break;
        const auto start = Clock::now();
        run_morsels(machine, part);
        in_morsels += Clock::now() - start;
        pass_.sink.end_part(machine);
        for (Sink* sink : pass_.side_sinks) sink->end_part(machine);
        finishing_.pass(part.number);
      } catch (const Turnstile::Closed&) {
        break;
      } catch (...) {
        fail(part.number);
        break;
      }
    }
    const std::lock_guard lock(mutex_);
    morsel_seconds_ += in_morsels.count();
    for (size_t i = 0; i < nanoseconds_.size(); ++i) nanoseconds_[i] += machine.nanoseconds[i];
  }

  void run_morsels(Machine& machine, const Part& part) {
    machine.begin_part(part);
    const size_t size = pass_.program.morsel_rows;
    for (size_t start = 0; start < part.rows; start += size) {
      if (part.number > failed_part_) throw Turnstile::Closed{};
      if (may_stop_early_ && pass_.sink.is_satisfied_by_part(machine)) return;
      context_.workers.checkpoint();
      machine.run_morsel(start, std::min(size, part.rows - start));
    }
  }

  bool take(Part& part, size_t worker) {
    std::unique_lock lock(mutex_);
    if (ended_ || failure_ || (may_stop_early_ && pass_.sink.is_satisfied())) return false;
    part.number = parts_++;
    if (!reader_) return take_from_frames(part);
    // If the reader throws, no other worker may call it again.
    ended_ = true;
    const std::optional<Piece> piece = reader_->next();
    if (!piece) return false;
    ended_ = false;
    lock.unlock();

    if (worker == 0 && resources_.progress) resources_.progress(piece->progress);
    part.batch = piece->decode();
    part.rows = part.batch->num_rows();
    // A text file's rows can be counted only by decoding it.
    numbering_.wait_for(part.number);
    part.first_row = next_row_ + piece->rows_skipped_before;
    next_row_ = part.first_row + static_cast<int64_t>(part.rows);
    numbering_.pass(part.number);
    return true;
  }

  bool take_from_frames(Part& part) {
    const auto& frames = pass_.feed.frames;
    for (; frame_ < frames.size() && frame_start_ == frames[frame_].rows; ++frame_)
      frame_start_ = 0;
    if (frame_ == frames.size()) return false;
    part.frame = &frames[frame_];
    part.frame_start = frame_start_;
    part.first_row = next_row_;
    part.rows = std::min(frame_part_rows_, part.frame->rows - frame_start_);
    frame_start_ += part.rows;
    next_row_ += static_cast<int64_t>(part.rows);
    return true;
  }

  void fail(size_t part) {
    numbering_.close_after(part);
    finishing_.close_after(part);
    const std::lock_guard lock(mutex_);
    if (part > failed_part_) return;
    failed_part_ = part;
    failure_ = std::current_exception();
  }

  const Pass& pass_;
  Context context_;
  const Resources& resources_;
  bool may_stop_early_;
  size_t threads_;
  size_t frame_part_rows_;
  Turnstile numbering_;
  Turnstile finishing_;

  std::mutex mutex_;
  std::unique_ptr<PieceReader> reader_;
  bool ended_ = false;
  size_t parts_ = 0;
  size_t frame_ = 0;
  size_t frame_start_ = 0;
  int64_t next_row_ = 0;
  std::atomic<size_t> failed_part_ = SIZE_MAX;
  std::exception_ptr failure_;
  std::vector<int64_t> nanoseconds_;
  double morsel_seconds_ = 0;
};

}  // namespace

void drive(const Pass& pass, Context context, const Resources& resources,
           std::map<int, double>& seconds) {
  const auto start = std::chrono::steady_clock::now();
  Driver driver(pass, context, resources);
  driver.run();
  driver.share_out(std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count(),
                   seconds);
}

}  // namespace isoplan::native
