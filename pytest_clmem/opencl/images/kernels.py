"""The source of the kernels that move a box of pixels between an image and a buffer, where they lie packed."""

# A job is (x, y, z, width, height, channels, bytes in a channel, 0). Each work-item takes one row.
IMAGE_KERNELS = """\
uint get_channel(global const uchar *data, uint n, uint size) {
    return size == 1 ? data[n] : size == 2 ? ((global const ushort *)data)[n] : ((global const uint *)data)[n];
}

void put_channel(global uchar *data, uint n, uint size, uint value) {
    if (size == 1) data[n] = value;
    else if (size == 2) ((global ushort *)data)[n] = value;
    else ((global uint *)data)[n] = value;
}

#define FOR_MY_ROW(n, job) \\
    int x = job.s0, y = job.s1 + get_global_id(0), z = job.s2 + get_global_id(1); \\
    uint n = (get_global_id(1) * job.s4 + get_global_id(0)) * job.s3 * job.s5; \\
    for (; x < job.s0 + job.s3; x++, n += job.s5)

#define LOAD(type, place) \\
    kernel void load_##type(global uchar *target, read_only type##_t image, uint8 job) { \\
        FOR_MY_ROW(n, job) { \\
            uint4 pixel = read_imageui(image, place); \\
            put_channel(target, n, job.s6, pixel.x); \\
            if (job.s5 == 1) continue; \\
            put_channel(target, n + 1, job.s6, pixel.y); \\
            put_channel(target, n + 2, job.s6, pixel.z); \\
            put_channel(target, n + 3, job.s6, pixel.w); \\
        } \\
    }

#define STORE(type, place) \\
    kernel void store_##type(write_only type##_t image, global const uchar *source, uint8 job) { \\
        FOR_MY_ROW(n, job) { \\
            uint step = job.s5 / 4; \\
            write_imageui(image, place, (uint4)( \\
                get_channel(source, n, job.s6), get_channel(source, n + step, job.s6), \\
                get_channel(source, n + 2 * step, job.s6), get_channel(source, n + 3 * step, job.s6))); \\
        } \\
    }

#define BOTH(type, place) LOAD(type, place) STORE(type, place)

BOTH(image1d, x)
BOTH(image1d_buffer, x)
BOTH(image1d_array, ((int2)(x, y)))
BOTH(image2d, ((int2)(x, y)))
BOTH(image2d_array, ((int4)(x, y, z, 0)))
LOAD(image3d, ((int4)(x, y, z, 0)))

#ifdef cl_khr_3d_image_writes
#pragma OPENCL EXTENSION cl_khr_3d_image_writes : enable
STORE(image3d, ((int4)(x, y, z, 0)))
#endif
"""
