// Commands and configs as a card prints them: without this machine's paths, and safe in Markdown.
#pragma once

#include <string>
#include <vector>

namespace winnow {

// Returns the hub name of a model, which a folder of the Hugging Face cache has too, or else "".
std::string HubNameOf(const std::string& model);
// Returns a model's hub name, or else the last part of its path.
std::string PublicModelName(const std::string& model);
// Returns a name for each source of data. A local path is cut to its last part, or to as many as
// tell it from the others; a glob keeps its folder. A hub name, or "self", stays as it is.
std::vector<std::string> PublicDataNames(const std::vector<std::string>& data);

// Returns a method with any absolute path among its options cut to its last part.
std::string PublicMethod(const std::string& method);
// Returns a resolved config with its paths cut likewise. A data file that comes with winnow becomes
// "winnow:NAME".
std::string PublicConfig(const std::string& config);

// Returns a command line for a POSIX shell, with the words quoted where they need it.
std::string ShellCommand(const std::vector<std::string>& words);
// Returns `text` as a block of code in Markdown, which nothing in the text can close.
std::string CodeBlock(const std::string& language, const std::string& text);

}  // namespace winnow
