#include "isoplan/types/sha256.h"

#include <openssl/evp.h>

#include "isoplan/types/error.h"
#include "isoplan/types/print.h"

namespace isoplan {
namespace {

void require(int succeeded) {
  if (succeeded != 1) throw internal_error("OpenSSL could not compute a SHA-256");
}

void start(EVP_MD_CTX* context) {
  // Looking the algorithm up takes longer than hashing a short text.
  static const EVP_MD* const algorithm = EVP_MD_fetch(nullptr, "SHA256", nullptr);
  require(context ? EVP_DigestInit_ex(context, algorithm, nullptr) : 0);
}

}  // namespace

Sha256::Sha256() : context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) { start(context_.get()); }

Sha256& Sha256::update(std::string_view bytes) {
  require(EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size()));
  return *this;
}

Sha256& Sha256::continue_from(const Sha256& other) {
  require(EVP_MD_CTX_copy_ex(context_.get(), other.context_.get()));
  return *this;
}

std::array<char, 32> Sha256::finish() {
  std::array<char, 32> digest{};
  require(
      EVP_DigestFinal_ex(context_.get(), reinterpret_cast<unsigned char*>(digest.data()), nullptr));
  start(context_.get());
  return digest;
}

std::string Sha256::finish_hex() {
  const auto digest = finish();
  return to_hex({digest.data(), digest.size()});
}

std::string sha256_hex(std::string_view bytes) { return Sha256().update(bytes).finish_hex(); }

}  // namespace isoplan
