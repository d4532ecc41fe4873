#pragma once

#include <array>
#include <memory>
#include <string>
#include <string_view>

struct evp_md_ctx_st;

namespace isoplan {

class Sha256 {
 public:
  Sha256();
  Sha256& update(std::string_view bytes);
  // Drops what this has been given, and goes on from where the other stands.
  Sha256& continue_from(const Sha256& other);
  // Each ends this digest and starts a new one.
  std::array<char, 32> finish();
  std::string finish_hex();

 private:
  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> context_;
};

std::string sha256_hex(std::string_view bytes);

}  // namespace isoplan
