#include "worker/toolkit/nvcc_script.hpp"

#include "core/text/format.hpp"

namespace gpumatrix::worker {
namespace {

/// Moves a -ccbin from the arguments into $host.
constexpr const char* take_own_ccbin = R"(host= next=
for argument do
  shift
  case $next$argument in
    -ccbin | --compiler-bindir) next=-ccbin= ;;
    -ccbin=* | --compiler-bindir=*) host=$next$argument; host=${host#*=} next= ;;
    *) set -- "$@" "$argument" ;;
  esac
done
)";

/// In the job's folder, prints a hash of the names of its headers. It fails if it cannot list them all.
constexpr const char* hash_header_names =
    R"(found=$(find source tmp -regextype posix-extended \
      -iregex '.*\.(h|hh|hpp|hxx|h\+\+|cuh|inc|inl|ipp|tpp|tcc|def)' 2>/dev/null) &&
      printf %s "$found" | sort | sha256sum)";

Strings compression_flags(std::optional<Compression> mode, const ToolkitFacts& facts) {
  if (!mode) {
    return {};
  }
  if (facts.has_compress_mode || mode == Compression::balance || mode == Compression::size) {
    return {"--compress-mode=" + name_of(*mode)};
  }
  // What later toolkits call `speed` is the default of these.
  return mode == Compression::none ? Strings{"-Xfatbin=-compress=false"} : Strings{};
}

/// Only for a call that lists the headers that it reads. For any other, ccache would go by the preprocessor's
/// output for one arch, and miss a change to the host's code or another arch's. Nor does it read a file of
/// options that is named in these ways.
std::string through_ccache(const CompileCache& cache, const std::string& own_host, const std::string& call) {
  return formatted(R"(case " $* ; $NVCC_PREPEND_FLAGS $NVCC_APPEND_FLAGS " in
  *native* | *@* | *-optf=* | *--options-file=* | *\;*-optf* | *\;*--options-file*) ;;
  *" -MD "*)
    [ "$host" = {} ] && header_names=$(cd {} && {}) &&
      CCACHE_CONFIGPATH=/dev/null CCACHE_DIR={} CCACHE_MAXSIZE={}k CCACHE_DEPEND=1 CCACHE_TEMPDIR="$TMPDIR" \
      CCACHE_COMPILERCHECK="string:{} $header_names $NVCC_PREPEND_FLAGS, $NVCC_APPEND_FLAGS, $INCLUDES" \
      exec {} {} ;;
esac
)",
                   own_host, shell_quoted(cache.job_folder.string()), hash_header_names,
                   shell_quoted(cache.folder.string()), cache.max_bytes / 1000 + 1, cache.salt,
                   shell_quoted(cache.program.string()), call);
}

}  // namespace

std::string nvcc_script(const Toolkit& toolkit, const JobSpec& spec, const NvccSettings& settings) {
  const bool is_cross = spec.platform != this_platform;
  const TargetFolders& target = toolkit.folders_for(spec.platform);
  Strings command{toolkit.nvcc};
  std::ranges::copy(compression_flags(spec.build.compress, toolkit.facts), std::back_inserter(command));
  if (is_cross && !target.name.empty()) {
    command.push_back("-target-dir=" + target.name);
  }
  std::string script;
  if (!settings.libraries.empty()) {
    // nvcc appends its own library folders to this, and CMake learns them all from nvcc.
    script +=
        formatted("export LIBRARIES={}\n", shell_quoted(formatted("\"-L{}\"", settings.libraries.string())));
  }
  script += take_own_ccbin;
  // A project's own choice, such as mpicxx, stands unless the entry itself depends on the compiler.
  const std::string ours = settings.host == nullptr ? "g++" : shell_quoted(settings.host->path);
  script += formatted(R"({}host={}
echo "$host" >>{}
)",
                      spec.compiler || is_cross ? "" : R"([ -n "$host" ] || )", ours,
                      shell_quoted(settings.uses.string()));
  const std::string call = formatted(R"({} -ccbin "$host" "$@")", join(command, " ", shell_quoted));
  return formatted("{}{}exec {}\n", script, settings.cache ? through_ccache(*settings.cache, ours, call) : "",
                   call);
}

}  // namespace gpumatrix::worker
