#include "images/oci.hpp"

#include <fcntl.h>

#include <set>

#include "base/text.hpp"
#include "content/layer_folder.hpp"
#include "crypto/hash.hpp"
#include "images/host_network.hpp"
#include "images/json_parts.hpp"
#include "images/names.hpp"
#include "images/tools.hpp"

namespace paddock::images {

namespace {

#ifdef __aarch64__
constexpr std::string_view oci_architecture = "arm64";
#else
constexpr std::string_view oci_architecture = "amd64";
#endif
constexpr std::size_t max_document_bytes = 4 * MiB;
constexpr int max_index_depth = 4;

Failure bad_image(std::string_view problem) {
  return bad_input(std::string(problem), "save the image again, with `docker save` or `skopeo copy`");
}

Result<std::string> hex_of_digest(const std::string& digest) {
  if (digest.starts_with("sha256:") && is_digest(digest.substr(7))) return digest.substr(7);
  return bad_image(formatted("{} is not a SHA-256 digest", in_quotes(digest)));
}

/// The files of one image, by paths relative to its folder.
struct ImageFiles {
  std::string config;
  std::vector<std::string> layers;
};

class ImageFolder {
 public:
  explicit ImageFolder(Path folder) : folder_(std::move(folder)) {}

  /// `docker save` links one layer to another, so links are followed as long as they stay inside.
  Result<Path> file(const std::string& name) const {
    // Every part must be there, or a link after one that is not would go unseen. It is empty otherwise.
    std::error_code ignored;
    auto path = std::filesystem::canonical(folder_ / name, ignored);
    const auto status = status_of(path);
    if (is_within(path, folder_) && status && S_ISREG(status->st_mode)) return path;
    return bad_image(formatted("it names {}, which is not a file inside it", in_quotes(name)));
  }

  Result<Json> document(const std::string& name) const {
    const auto text = read_file(TRY(file(name)), max_document_bytes);
    if (!text) return bad_image(formatted("its {} is over {}", in_quotes(name), format_size(max_document_bytes)));
    const auto digest = Path(name).stem().string();
    if (is_digest(digest) && sha256(*text) != digest) {
      return bad_image(formatted("its {} does not match its digest", in_quotes(name)));
    }
    auto parsed = parse_json(*text);
    if (!parsed) return bad_image(formatted("its {}: {}", in_quotes(name), parsed.error().message));
    return parsed;
  }

  Result<ImageFiles> files() const {
    if (path_exists(folder_ / "oci-layout")) return from_index(TRY(document("index.json")), max_index_depth);
    const auto manifest = TRY(document("manifest.json"));
    if (!manifest.is_array()) return from_manifest(manifest, "");
    if (manifest.size() != 1) return not_one_image(manifest.size());
    ImageFiles files{text_of(manifest[0], "Config")};
    for (const auto& layer : member_of(manifest[0], "Layers")) files.layers.push_back(text_of(layer));
    return files;
  }

 private:
  static Failure not_one_image(std::size_t count) {
    return bad_input(formatted("it holds {} for linux/{}", counted(count, "image"), oci_architecture),
                     "save one image for this machine by itself");
  }

  static Result<ImageFiles> from_manifest(const Json& manifest, const std::string& blobs) {
    ImageFiles files{blobs + TRY(hex_of_digest(text_of(member_of(manifest, "config"), "digest")))};
    for (const auto& layer : member_of(manifest, "layers")) {
      files.layers.push_back(blobs + TRY(hex_of_digest(text_of(layer, "digest"))));
    }
    return files;
  }

  Result<ImageFiles> from_index(const Json& index, int depth_left) const {
    const std::string blobs = "blobs/sha256/";
    std::set<std::string> digests;
    for (const auto& entry : member_of(index, "manifests")) {
      const auto& platform = member_of(entry, "platform");
      if (platform.is_null() ||
          (text_of(platform, "os") == "linux" && text_of(platform, "architecture") == oci_architecture)) {
        digests.insert(TRY(hex_of_digest(text_of(entry, "digest"))));
      }
    }
    if (digests.size() != 1) return not_one_image(digests.size());
    const auto inner = TRY(document(blobs + *digests.begin()));
    return inner.contains("manifests") && depth_left > 0 ? from_index(inner, depth_left - 1)
                                                         : from_manifest(inner, blobs);
  }

  Path folder_;
};

Result<Image> image_of_config(const Json& config) {
  const auto architecture = text_of(config, "architecture");
  if (text_of(config, "os") != "linux" || architecture != oci_architecture) {
    return bad_input(formatted("it is for {}, and this machine is linux/{}",
                               in_quotes(formatted("{}/{}", text_of(config, "os"), architecture)), oci_architecture),
                     "use an image made for this machine");
  }
  const auto& settings = member_of(config, "config");
  Image image{.workspace = text_of(settings, "WorkingDir"), .user = text_of(settings, "User")};
  for (const auto& entry : member_of(settings, "Env")) {
    const auto variable = text_of(entry);
    const auto equals = variable.find('=');
    if (equals != 0 && equals != std::string::npos) image.env[variable.substr(0, equals)] = variable.substr(equals + 1);
  }
  return image;
}

Result<> import_layer(const Store& store, const Path& archive, const std::string& id) {
  const auto bench = TRY(store.scratch());
  auto facts = unpack_layer(archive, bench / "root");
  if (!facts) {
    facts.error().message = formatted("layer {}: {}", short_id(id), facts.error().message);
    return Failure(facts.error());
  }
  if (facts->id != id) return bad_image(formatted("layer {} does not match its digest", short_id(id)));
  // buildah can leave the place where it was mounted.
  TRY(drop_from_layer(bench / "root", Path(lent_folder).relative_path()));
  return store.add_layer(bench / "root", *facts);
}

Json descriptor(std::string_view kind, const std::string& digest, std::uint64_t bytes) {
  return {
      {"mediaType", formatted("application/vnd.oci.image.{}", kind)}, {"digest", "sha256:" + digest}, {"size", bytes}};
}

}  // namespace

bool is_image_folder(const Path& folder) {
  const auto has = [&](const char* name) { return status_of(folder / name).has_value(); };
  return has("oci-layout") || (has("manifest.json") && !has("etc") && !has("usr") && !has("bin"));
}

Result<Image> import_image_folder(const Store& store, const Path& folder, const ExportedLayers& exported) {
  const ImageFolder source(folder);
  const auto files = TRY(source.files());
  const auto config = TRY(source.document(files.config));
  auto image = TRY(image_of_config(config));
  const auto& digests = member_of(member_of(config, "rootfs"), "diff_ids");
  if (!digests.is_array() || digests.size() != files.layers.size()) {
    return bad_image("its manifest and its configuration list different layers");
  }
  if (digests.empty() || digests.size() > max_image_layers) {
    return bad_image(
        formatted("it has {}, and an image has 1 to {}", counted(digests.size(), "layer"), max_image_layers));
  }
  for (std::size_t n = 0; n < digests.size(); ++n) {
    auto id = TRY(hex_of_digest(text_of(digests[n])));
    if (const auto known = exported.find(id); known != exported.end()) id = known->second;
    if (!store.has_layer(id)) TRY(import_layer(store, TRY(source.file(files.layers[n])), id));
    // overlayfs refuses a folder twice, and the higher one does all that the lower did.
    std::erase(image.layers, id);
    image.layers.push_back(std::move(id));
  }
  return image;
}

Result<> export_image_folder(const Store& store, const Image& image, const Path& folder, ExportedLayers& exported) {
  TRY(make_folders(folder));
  auto layers = Json::array();
  auto digests = Json::array();
  for (const auto& id : image.layers) {
    const auto file = TRY(open_file(folder / "layer", O_WRONLY | O_CREAT | O_EXCL));
    const auto packed = TRY(pack_layer(store.layer_folder(id), TRY(store.layer_owners(id)), file.get()));
    TRY(rename_path(folder / "layer", folder / packed.id));
    exported[packed.id] = id;
    layers.push_back(descriptor("layer.v1.tar", packed.id, packed.bytes));
    digests.push_back("sha256:" + packed.id);
  }
  const auto config = compact_json(
      {{"architecture", oci_architecture},
       {"os", "linux"},
       {"config", {{"Env", as_environment(image.env)}, {"WorkingDir", image.workspace}, {"User", image.user}}},
       {"rootfs", {{"type", "layers"}, {"diff_ids", std::move(digests)}}}});
  TRY(write_file(folder / sha256(config), config));
  TRY(write_file(folder / "version", "Directory Transport Version: 1.1\n"));
  return write_file(folder / "manifest.json",
                    compact_json({{"schemaVersion", 2},
                                  {"mediaType", "application/vnd.oci.image.manifest.v1+json"},
                                  {"config", descriptor("config.v1+json", sha256(config), config.size())},
                                  {"layers", std::move(layers)}}));
}

}  // namespace paddock::images
