// The messages' arrays, which are maps of a dtype, a shape and bytes.

const getArrayType = (dtype) => (dtype === "<f8" ? Float64Array : Float32Array);

export const isEncodedArray = (value) => value?.data instanceof Uint8Array;
export const decodeArray = (array) => sliceArray(array, 0, Infinity);

/** Returns the values from `start` to before `end` as a typed array. The bytes are copied to align them. */
export function sliceArray({ dtype, data }, start, end) {
  const ArrayType = getArrayType(dtype);
  return new ArrayType(data.slice(start * ArrayType.BYTES_PER_ELEMENT, end * ArrayType.BYTES_PER_ELEMENT).buffer);
}
