// Texture and surface objects.
#include <bit>

#include "api/driver/arrays.h"

using namespace warpwise::api;

namespace {

cudaResourceDesc converted(const CUDA_RESOURCE_DESC& from) {
  require(from.flags == 0, "a resource's flags must be zero");
  cudaResourceDesc to{static_cast<cudaResourceType>(from.resType)};
  if (from.resType == CU_RESOURCE_TYPE_ARRAY) {
    to.res.array = {reinterpret_cast<cudaArray_t>(from.res.array.hArray)};
  } else if (from.resType == CU_RESOURCE_TYPE_MIPMAPPED_ARRAY) {
    to.res.mipmap = {reinterpret_cast<cudaMipmappedArray_t>(from.res.mipmap.hMipmappedArray)};
  } else if (from.resType == CU_RESOURCE_TYPE_LINEAR) {
    const auto& [address, format, count, size] = from.res.linear;
    to.res.linear = {pointer_to(address), channels_named(format, count), size};
  } else if (from.resType == CU_RESOURCE_TYPE_PITCH2D) {
    const auto& [address, format, count, width, height, pitch] = from.res.pitch2D;
    to.res.pitch2D = {pointer_to(address), channels_named(format, count), width, height, pitch};
  }
  return to;
}

CUDA_RESOURCE_DESC converted(const cudaResourceDesc& from) {
  CUDA_RESOURCE_DESC to{static_cast<CUresourcetype>(from.resType)};
  if (from.resType == cudaResourceTypeArray) {
    to.res.array = {reinterpret_cast<CUarray>(from.res.array.array)};
  } else if (from.resType == cudaResourceTypeMipmappedArray) {
    to.res.mipmap = {reinterpret_cast<CUmipmappedArray>(from.res.mipmap.mipmap)};
  } else if (from.resType == cudaResourceTypeLinear) {
    const auto& [pointer, channels, size] = from.res.linear;
    const auto [format, count] = format_of(channels);
    to.res.linear = {address_of(pointer), format, count, size};
  } else {
    const auto& [pointer, channels, width, height, pitch] = from.res.pitch2D;
    const auto [format, count] = format_of(channels);
    to.res.pitch2D = {address_of(pointer), format, count, width, height, pitch};
  }
  return to;
}

// The fields that the two APIs' texture descriptions have in common.
template <class To, class From>
To common_sampling(const From& from) {
  To to{};
  const auto assign = []<class Field>(Field& field, auto value) { field = static_cast<Field>(value); };
  for (int axis = 0; axis < 3; ++axis) assign(to.addressMode[axis], from.addressMode[axis]);
  for (int channel = 0; channel < 4; ++channel) to.borderColor[channel] = from.borderColor[channel];
  assign(to.filterMode, from.filterMode);
  assign(to.mipmapFilterMode, from.mipmapFilterMode);
  to.maxAnisotropy = from.maxAnisotropy;
  to.mipmapLevelBias = from.mipmapLevelBias;
  to.minMipmapLevelClamp = from.minMipmapLevelClamp;
  to.maxMipmapLevelClamp = from.maxMipmapLevelClamp;
  return to;
}

constexpr auto kFlags = std::to_array<std::pair<unsigned, int cudaTextureDesc::*>>({
    {CU_TRSF_NORMALIZED_COORDINATES, &cudaTextureDesc::normalizedCoords},
    {CU_TRSF_SRGB, &cudaTextureDesc::sRGB},
    {CU_TRSF_DISABLE_TRILINEAR_OPTIMIZATION, &cudaTextureDesc::disableTrilinearOptimization},
    {CU_TRSF_SEAMLESS_CUBEMAP, &cudaTextureDesc::seamlessCubemap},
});

void set_sampling(TextureDescription& description, const CUDA_TEXTURE_DESC& from) {
  cudaTextureDesc& to = description.sampling.emplace(common_sampling<cudaTextureDesc>(from));
  unsigned known = CU_TRSF_READ_AS_INTEGER;
  for (const auto& [flag, field] : kFlags) {
    to.*field = (from.flags & flag) != 0 ? 1 : 0;
    known |= flag;
  }
  require((from.flags & ~known) == 0, "a texture's flag is unknown");
  description.normalises = (from.flags & CU_TRSF_READ_AS_INTEGER) == 0;
  if (description.normalises && texel_format(channels_of(description.resource)).can_be_normalised()) {
    to.readMode = cudaReadModeNormalizedFloat;
  }
}

CUDA_TEXTURE_DESC sampling_of(const TextureDescription& description) {
  auto to = common_sampling<CUDA_TEXTURE_DESC>(*description.sampling);
  to.flags = description.normalises ? 0 : CU_TRSF_READ_AS_INTEGER;
  for (const auto& [flag, field] : kFlags) to.flags |= (*description.sampling).*field != 0 ? flag : 0;
  return to;
}

}  // namespace

extern "C" {

CUresult cuTexObjectCreate(CUtexObject* object, const CUDA_RESOURCE_DESC* resource, const CUDA_TEXTURE_DESC* sampling,
                           const CUDA_RESOURCE_VIEW_DESC* view) {
  return current_context_call([&](Context& context) {
    CUtexObject& handle = dereference(object);
    TextureDescription description{converted(dereference(resource))};
    set_sampling(description, dereference(sampling));
    if (view != nullptr) description.view = std::bit_cast<cudaResourceViewDesc>(*view);
    handle = context.textures().create(description);
  });
}

CUresult cuSurfObjectCreate(CUsurfObject* object, const CUDA_RESOURCE_DESC* resource) {
  return current_context_call([&](Context&) {
    const cudaResourceDesc description = converted(dereference(resource));
    return cudaCreateSurfaceObject(object, &description);
  });
}

CUresult cuTexObjectDestroy(CUtexObject object) { return forward_to(cudaDestroyTextureObject, object); }
CUresult cuSurfObjectDestroy(CUsurfObject object) { return forward_to(cudaDestroySurfaceObject, object); }

CUresult cuTexObjectGetResourceDesc(CUDA_RESOURCE_DESC* resource, CUtexObject object) {
  return current_context_call(
      [&](Context& context) { dereference(resource) = converted(context.textures().texture(object).resource); });
}

CUresult cuSurfObjectGetResourceDesc(CUDA_RESOURCE_DESC* resource, CUsurfObject object) {
  return current_context_call(
      [&](Context& context) { dereference(resource) = converted(context.textures().surface(object).resource); });
}

CUresult cuTexObjectGetTextureDesc(CUDA_TEXTURE_DESC* sampling, CUtexObject object) {
  return current_context_call(
      [&](Context& context) { dereference(sampling) = sampling_of(context.textures().texture(object)); });
}

CUresult cuTexObjectGetResourceViewDesc(CUDA_RESOURCE_VIEW_DESC* view, CUtexObject object) {
  return forward_to(cudaGetTextureObjectResourceViewDesc, view, object);
}

CUresult cuDeviceGetTexture1DLinearMaxWidth(size_t* width, CUarray_format format, unsigned count, CUdevice device) {
  return driver_call([&](Runtime&) {
    const cudaChannelFormatDesc channels = channels_named(format, count);
    return cudaDeviceGetTexture1DLinearMaxWidth(width, &channels, device);
  });
}
}
