# __SKIP_WORKSPACE_SUFFIX__
# The line above stops Bazel 7 from declaring its default repositories, which are all downloads.
workspace(name = "lanewise")

# @platforms ships inside the Bazel binary.
local_repository(
    name = "platforms",
    path = __embedded_dir__ + "/platforms",
)

load("//tools/toolchain:repositories.bzl", "lanewise_repositories")

lanewise_repositories()
