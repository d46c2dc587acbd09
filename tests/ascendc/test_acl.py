"""CANN's runtime interface, called as a C program would."""

import ctypes
from ctypes import byref, c_size_t, c_void_p

import numpy as np
import pytest
import torch

from support.graphs import captured
from torchnpu_sim import _C

HOST_TO_DEVICE, DEVICE_TO_HOST, DEVICE_TO_DEVICE = 1, 2, 3
INVALID_PARAM, BAD_ALLOC = 100000, 200000

acl = ctypes.PyDLL(_C.__file__)
acl.aclGetRecentErrMsg.restype = acl.aclrtGetSocName.restype = ctypes.c_char_p
acl.aclrtMalloc.argtypes = (c_void_p, c_size_t, ctypes.c_int)
acl.aclrtMemcpy.argtypes = (c_void_p, c_size_t, c_void_p, c_size_t, ctypes.c_int)
acl.aclrtMemset.argtypes = (c_void_p, c_size_t, ctypes.c_int32, c_size_t)
acl.aclrtMemcpyAsync.argtypes = (*acl.aclrtMemcpy.argtypes, c_void_p)
acl.aclrtMemsetAsync.argtypes = (*acl.aclrtMemset.argtypes, c_void_p)


@pytest.fixture
def memory():
    pointer = c_void_p()
    assert acl.aclrtMalloc(byref(pointer), 8, 0) == 0
    yield pointer.value
    assert acl.aclrtFree(pointer) == 0
    assert acl.aclrtFree(pointer) == INVALID_PARAM
    assert b"has been freed" in acl.aclGetRecentErrMsg()


def test_its_memory_and_torchs_are_one_space(memory):
    tensor = torch.zeros(8, dtype=torch.uint8, device="npu")
    assert acl.aclrtMemcpy(memory, 8, bytes(range(8)), 8, HOST_TO_DEVICE) == 0
    assert acl.aclrtMemset(memory + 2, 6, 9, 3) == 0
    assert acl.aclrtMemcpy(tensor.data_ptr(), 8, memory, 8, DEVICE_TO_DEVICE) == 0
    assert tensor.tolist() == [0, 1, 9, 9, 9, 5, 6, 7]


def test_a_bad_copy_names_its_cause_once(memory):
    host = ctypes.create_string_buffer(b"kept", 16)
    for arguments, cause in [
        ((host, 4, memory, 8, DEVICE_TO_HOST), b"8 bytes do not fit in a destination of 4"),
        ((host, 16, memory, 8, HOST_TO_DEVICE), b"the destination must be device memory"),
        ((host, 16, None, 8, DEVICE_TO_HOST), b"the source is null"),
        ((host, 16, memory, 9, DEVICE_TO_HOST), b"9 bytes"),
    ]:
        assert acl.aclrtMemcpy(*arguments) == INVALID_PARAM
        assert cause in acl.aclGetRecentErrMsg()
        assert acl.aclGetRecentErrMsg() is None
    assert host.value == b"kept"


@pytest.mark.parametrize("nbytes", [1 << 40, (1 << 64) - 1])
def test_more_memory_than_the_device_has(nbytes):
    pointer = c_void_p()
    assert acl.aclrtMalloc(byref(pointer), nbytes, 0) == BAD_ALLOC
    assert pointer.value is None


def test_the_chip_is_the_one_that_torch_sees():
    properties, cores = torch.npu.get_device_properties(0), ctypes.c_int64()
    assert acl.aclGetDeviceCapability(0, 1, byref(cores)) == 0
    assert cores.value == properties.vector_core_num
    assert acl.aclrtGetSocName().decode() == properties.name
    assert acl.aclGetDeviceCapability(0, 77, byref(cores)) == INVALID_PARAM


def test_half_conversions_match_numpy():
    acl.aclFloatToFloat16.argtypes = (ctypes.c_float,)
    acl.aclFloatToFloat16.restype = ctypes.c_uint16
    acl.aclFloat16ToFloat.restype = ctypes.c_float
    for value in np.float32([0, -1.5, 1 / 3, 65504, 6e-8, 2049, np.inf]):
        bits = acl.aclFloatToFloat16(value)
        assert bits == np.float16(value).view(np.uint16)
        assert acl.aclFloat16ToFloat(bits) == np.float16(value)


def test_a_capture_records_asynchronous_moves_and_refuses_blocking_ones():
    x, y = torch.zeros(2, 4, dtype=torch.uint8, device="npu")

    def work():
        stream = torch.npu.current_stream().npu_stream
        assert acl.aclrtMemsetAsync(x.data_ptr(), 4, 7, 2, stream) == 0
        assert acl.aclrtMemcpyAsync(y.data_ptr(), 4, x.data_ptr(), 4, DEVICE_TO_DEVICE, stream) == 0
        assert acl.aclrtMemset(x.data_ptr(), 4, 9, 4) != 0
        assert b"107030" in acl.aclGetRecentErrMsg()

    graph, _ = captured(work)
    assert y.tolist() == [0] * 4
    graph.replay()
    assert y.tolist() == [7, 7, 0, 0]
    x.untyped_storage().resize_(0)
    with pytest.raises(RuntimeError, match=r"freed.*behind a pointer of aclrtMemsetAsync"):
        graph.replay()
