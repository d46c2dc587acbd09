// The AscendC classes on host memory, built without torch. test_header.py runs this.

#include <torchnpu_sim/list_tensor_desc.h>

#include <array>
#include <iostream>
#include <string>
#include <vector>

namespace {

using Words = std::vector<uint64_t>;

int failures = 0;

void expect(bool holds, int line) {
  if (!holds) {
    std::cout << "line " << line << " failed\n";
    ++failures;
  }
}

template <class Call>
std::string error_of(Call call) {
  try {
    call();
  } catch (const torchnpu_sim::KernelError& error) {
    return error.what();
  }
  return "";
}

#define EXPECT(...) expect((__VA_ARGS__), __LINE__)
#define EXPECT_ERROR(text, ...) \
  expect(error_of([&] { (void)(__VA_ARGS__); }).find(text) != std::string::npos, __LINE__)

std::array<int32_t, 6> first{0, 1, 2, 3, 4, 5};
std::array<int32_t, 120> second{};
const auto p0 = reinterpret_cast<uint64_t>(first.data());
const auto p1 = reinterpret_cast<uint64_t>(second.data());

Words two_tensors() {
  return {72, 3, 1, 2, 3, 0x100000003, 4, 5, 6, p0, p1};
}

AscendC::ListTensorDesc decode(Words words) {
  return AscendC::ListTensorDesc(words.data(), words.size() * sizeof(uint64_t));
}

std::vector<Words> shapes_of(const Words& words) {
  const AscendC::ListTensorDesc list = decode(words);
  std::vector<Words> shapes;
  for (uint32_t i = 0; i < list.GetSize(); ++i) {
    uint64_t shape[8];
    AscendC::TensorDesc<int32_t> desc;
    desc.SetShapeAddr(shape);
    list.GetDesc(desc, i);
    EXPECT(desc.GetIndex() == i);
    EXPECT(reinterpret_cast<uint64_t>(desc.GetDataPtr()) == words[words[0] / 8 + i]);
    shapes.emplace_back(shape, shape + desc.GetDim());
  }
  return shapes;
}

/// The calls of the example in section 8 of CANN's TensorDesc document, and the values it states.
void the_documents_example() {
  Words words = two_tensors();
  __gm__ uint8_t* srcGm = reinterpret_cast<uint8_t*>(words.data());

  AscendC::ListTensorDesc list(reinterpret_cast<__gm__ void*>(srcGm));
  EXPECT(list.GetSize() == 2);
  EXPECT(list.GetDataPtr<int32_t>(0) == first.data());
  EXPECT(list.GetDataPtr<int32_t>(1) == second.data());

  uint64_t buffer[100] = {0};
  AscendC::TensorDesc<int32_t> desc;
  desc.SetShapeAddr(buffer);
  list.GetDesc(desc, 0);
  EXPECT(desc.GetDim() == 3 && desc.GetIndex() == 0);
  for (uint32_t i = 0; i < desc.GetDim(); i++) {
    EXPECT(desc.GetShape(i) == i + 1 && buffer[i] == i + 1);
  }
  EXPECT(desc.GetDataPtr() == first.data());
  EXPECT(desc.GetDataObj().GetSize() == 24);
}

void every_style() {
  const std::vector<Words> both{{1, 2, 3}, {4, 5, 6}};
  EXPECT(shapes_of(two_tensors()) == both);
  EXPECT(shapes_of({72, 0x200000003, 1, 2, 3, 3, 4, 5, 6, p0, p1}) == both);
  EXPECT(shapes_of({72, 0x100000003, 1, 2, 3, 0x100000003, 4, 5, 6, p0, p1}) == both);
  EXPECT(shapes_of({32, 0x100000002, 2, 5, p0}) == std::vector<Words>{{2, 5}});
  EXPECT(shapes_of({48, 2, 2, 3, 0x100000001, 4, p0, p1}) == std::vector<Words>{{2, 3}, {4}});
  EXPECT(shapes_of({48, 1, 4, 0x100000002, 2, 3, p0, p1}) == std::vector<Words>{{4}, {2, 3}});
  EXPECT(shapes_of({24, 0x100000000, 0x100000000, p0, p1}) == std::vector<Words>{{}, {}});

  const AscendC::ListTensorDesc pointers = decode({24, 0x300000000, 0xffffffff, p0, 0, p1});
  EXPECT(pointers.GetSize() == 3 && pointers.GetDataPtr<int32_t>(2) == second.data());
  EXPECT(pointers.GetDataPtr<int32_t>(1) == nullptr);
  EXPECT(decode({24, 0, 0xffffffff, p0}).GetSize() == 1);
}

void asserts_of_the_list() {
  Words words = two_tensors();
  AscendC::ListTensorDesc list;
  EXPECT_ERROR("out of range for 0", list.GetDataPtr<int32_t>(0));
  EXPECT_ERROR("is null", list.Init(nullptr));
  list.Init(words.data(), 88, 2);
  EXPECT_ERROR("expected 3 tensors", list.Init(words.data(), 88, 3));
  EXPECT_ERROR("in 96 bytes", list.Init(words.data(), 96, 2));
  EXPECT_ERROR("needs 11 words", list.Init(words.data(), 80));
  EXPECT(list.GetSize() == 2);
  EXPECT_ERROR("index 2 is out of range", list.GetDataPtr<int32_t>(2));
  EXPECT_ERROR("count in word 1 is 3", decode({40, 0x300000001, 4, 1, 4, p0, p1}));
  EXPECT_ERROR("rank 4294967295", decode({24, 0x100000000, UINT64_MAX, p0}));
  EXPECT_ERROR("rank 4294967295", decode({32, 0x100000000, 0xffffffff, 0, p0}));
}

void asserts_of_the_descriptor() {
  const AscendC::ListTensorDesc list = decode(two_tensors());
  AscendC::TensorDesc<int32_t> desc;
  EXPECT(desc.GetDim() == 0 && desc.GetIndex() == 0 && desc.GetDataPtr() == nullptr);
  EXPECT_ERROR("call GetDesc first", desc.GetDataObj());
  EXPECT_ERROR("call SetShapeAddr first", list.GetDesc(desc, 0));
  EXPECT_ERROR("is null", desc.SetShapeAddr(nullptr));

  uint64_t small[2];
  desc.SetShapeAddr(small);
  EXPECT_ERROR("holds 2", list.GetDesc(desc, 0));
  Words shape(3);
  desc.SetShapeAddr(shape.data());
  EXPECT_ERROR("index 2 is out of range", list.GetDesc(desc, 2));
  EXPECT_ERROR("no shapes", decode({24, 0x100000000, 0xffffffff, p0}).GetDesc(desc, 0));
  EXPECT_ERROR("tensor 0 is null", decode({24, 1, 5, 0}).GetDesc(desc, 0));
  list.GetDesc(desc, 1);
  EXPECT_ERROR("dimension 3 is out of range", desc.GetShape(3));
}

void access_is_checked_against_the_true_extent() {
  uint64_t shape[3];
  AscendC::TensorDesc<int32_t> desc;
  desc.SetShapeAddr(shape);
  decode(two_tensors()).GetDesc(desc, 0);
  shape[2] = 1000;
  const AscendC::GlobalTensor<int32_t> data = desc.GetDataObj();
  data.SetValue(4, 40);
  EXPECT(first[4] == 40 && data.GetValue(5) == 5 && data[3].GetValue(1) == 40);
  EXPECT(data.Read().size() == 6 && data.GetPhyAddr(2) == &first[2]);
  EXPECT_ERROR("offset 6 is out of range for 6", data.GetValue(6));
  EXPECT_ERROR("offset 6 is out of range for 6", data.SetValue(6, 0));
  EXPECT_ERROR("offset 3 is out of range for 3", data[3].GetValue(3));
  EXPECT_ERROR("offset 7 is out of range", data[7]);

  decode({24, 1, (1U << 30) + 1, p0}).GetDesc(desc, 0);
  EXPECT(desc.GetDataObj().GetSize() == 4); // AscendC's 32 bits wrap
  decode({24, 1, uint64_t{1} << 62, p0}).GetDesc(desc, 0);
  EXPECT_ERROR("overflow", desc.GetDataObj());
  decode({24, 1, 1, p0 + 1}).GetDesc(desc, 0);
  EXPECT_ERROR("not aligned", desc.GetDataObj());

  AscendC::GlobalTensor<int32_t> unsized;
  EXPECT_ERROR("no buffer", unsized.GetValue(1));
  unsized.SetGlobalBuffer(first.data());
  EXPECT(unsized.GetSize() == 0 && unsized[1].GetValue(2) == 3);
  EXPECT_ERROR("size is unknown", unsized.Read());
}

} // namespace

int main() {
  the_documents_example();
  every_style();
  asserts_of_the_list();
  asserts_of_the_descriptor();
  access_is_checked_against_the_true_extent();
  return failures == 0 ? 0 : 1;
}
