// Commands and configs as a card prints them: without this machine's paths, and safe in Markdown.
#pragma once

#include <string>
#include <vector>

namespace winnow {

// Returns the hub name of a model, which a folder of the Hugging Face cache has too, or else "".
std::string HubNameOf(const std::string& model);
// Returns a model's hub name, or else the last part of its path.
std::string PublicModelName(const std::string& model);
// Returns the last part of a local path. A hub name, or "self", stays as it is.
std::string PublicDataName(const std::string& data);

// Returns a resolved config or a method's options with each absolute path cut to its last part. A
// data file that comes with winnow becomes "winnow:NAME".
std::string WithoutFolders(const std::string& text);

// Returns a command line for a POSIX shell, with the words quoted where they need it.
std::string ShellCommand(const std::vector<std::string>& words);
// Returns `text` as a block of code in Markdown, which nothing in the text can close.
std::string CodeBlock(const std::string& language, const std::string& text);

}  // namespace winnow
