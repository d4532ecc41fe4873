#pragma once

#include "isoplan/engine/engine.h"
#include "isoplan/frames/term.h"

namespace isoplan::frames {

// A data frame library, as the driver uses it. It may put work off until a frame is held or stored.
// It sees only generated column names and the types of storage.h.
class Library {
 public:
  virtual ~Library() = default;

  virtual std::string name() const = 0;
  virtual Value::Object versions() const = 0;
  virtual TextLayout layout() const = 0;
  // Whether it has a column or frame operation that the driver can do without.
  virtual bool knows(const std::string& op) const = 0;

  virtual Handle load(const TablePtr& table) = 0;
  virtual Handle apply(const char* operation, std::span<const Handle> frames,
                       std::span<const Term> arguments) = 0;
  virtual TablePtr store(const Handle& frame) = 0;
  virtual std::string describe(const Handle& frame) = 0;
  // The last error that it threw will not reach the caller.
  virtual void forget_failure() = 0;
};

// The engine that runs IR on the library's operations.
EnginePtr frame_engine(std::shared_ptr<Library> library);

}  // namespace isoplan::frames
