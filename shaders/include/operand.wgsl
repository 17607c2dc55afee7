// How either form of the product reads b: as signed bytes or, with CODES set, as values of two bits.
// One stored vector of codes stands for four of the product, from its lowest bits up.

override CODES = 0u;

fn operand(row: u32, k: u32, depth: u32) -> vec4<u32> {
    if CODES == 0u {
        return b[row * depth + k];
    }
    return (b[row * (depth / 4u) + k / 4u] >> vec4(2u * (k % 4u))) & vec4(0x03030303u);
}
