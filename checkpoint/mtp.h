// A checkpoint's block for multi-token prediction (MTP), which drafts tokens for speculative
// decoding.
//
// It is opened as a checkpoint of its own: a decoder of one or two layers that borrows the model's
// embedding and head. So the code that runs and cuts a model serves for it too. Its input joins a
// token's embedding to the model's state before that token, by the weights under "join.".
#pragma once

#include <memory>

#include "checkpoint/checkpoint.h"

namespace winnow {

// Returns whether the checkpoint has an MTP block with routed experts. Such a block must have the
// same number and width of experts as the model, since the config states them once.
bool HasMtpExperts(const Checkpoint& model);

// Opens the block. Throws an InputError that says why, if winnow cannot run it.
std::shared_ptr<const Checkpoint> OpenMtp(const Checkpoint& model);

// Returns what OpenMtp() would throw, or an empty string if it succeeds.
std::string WhyMtpCannotOpen(const Checkpoint& model);

// Returns what the model's files call the tensor that OpenMtp()'s checkpoint calls `name`.
std::string MtpNameInModel(const Checkpoint& model, const std::string& name);

}  // namespace winnow
