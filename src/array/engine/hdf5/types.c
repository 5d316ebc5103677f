#include "types.h"

/* As h5py has it. */
static hid_t pair_of(hid_t part, const char *real, const char *imaginary)
{
    size_t size = H5Tget_size(part);
    hid_t pair = H5Tcreate(H5T_COMPOUND, 2 * size);
    H5Tinsert(pair, real, 0, part);
    H5Tinsert(pair, imaginary, size, part);
    return pair;
}

static hid_t text_of(size_t width, H5T_cset_t encoding)
{
    hid_t text = H5Tcopy(H5T_C_S1);
    H5Tset_size(text, width ? width : H5T_VARIABLE);
    H5Tset_strpad(text, width ? H5T_STR_NULLPAD : H5T_STR_NULLTERM);
    H5Tset_cset(text, encoding);
    return text;
}

static hid_t native(weir_type_t type)
{
    const hid_t types[] = {
        [WEIR_I8] = H5T_NATIVE_INT8,    [WEIR_I16] = H5T_NATIVE_INT16,
        [WEIR_I32] = H5T_NATIVE_INT32,  [WEIR_I64] = H5T_NATIVE_INT64,
        [WEIR_U8] = H5T_NATIVE_UINT8,   [WEIR_U16] = H5T_NATIVE_UINT16,
        [WEIR_U32] = H5T_NATIVE_UINT32, [WEIR_U64] = H5T_NATIVE_UINT64,
        [WEIR_F32] = H5T_NATIVE_FLOAT,  [WEIR_F64] = H5T_NATIVE_DOUBLE,
    };
    return types[type_of_part(type)];
}

hid_t type_to_hdf5(weir_type_t type)
{
    if (type_is_text(type))
        return type == WEIR_CHAR ? text_of(1, H5T_CSET_ASCII) : text_of(0, H5T_CSET_UTF8);
    return type_is_complex(type) ? pair_of(native(type), "r", "i") : H5Tcopy(native(type));
}

static form_t integer_form(hid_t stored, bool is_signed)
{
    size_t size = H5Tget_size(stored);
    if (size > sizeof(uint64_t))
        return (form_t){.problem = "is an integer of over 64 bits"};
    int wider = (size > 1) + (size > 2) + (size > 4);
    return (form_t){.type = (weir_type_t)((is_signed ? WEIR_I8 : WEIR_U8) + wider)};
}

static form_t real_form(hid_t stored)
{
    size_t size = H5Tget_size(stored);
    if (size > sizeof(double))
        return (form_t){.problem = "is a real of over 64 bits"};
    return (form_t){.type = size > sizeof(float) ? WEIR_F64 : WEIR_F32};
}

/* The names of the parts if the compound is a complex number, and otherwise NULL. */
static const char *const *parts_of(hid_t stored)
{
    static const char *const spellings[][2] = {{"r", "i"}, {"re", "im"}, {"real", "imag"}};
    for (size_t i = 0; H5Tget_nmembers(stored) == 2 && i < sizeof spellings / sizeof *spellings;
         i++)
        if (H5Tget_member_index(stored, spellings[i][0]) >= 0 &&
            H5Tget_member_index(stored, spellings[i][1]) >= 0)
            return spellings[i];
    return NULL;
}

static form_t compound_form(hid_t stored)
{
    HANDLE first = H5Tget_member_type(stored, 0);
    HANDLE second = H5Tget_member_type(stored, 1);
    if (!parts_of(stored) || H5Tget_class(first) != H5T_FLOAT || H5Tequal(first, second) <= 0)
        return (form_t){.problem = "is a compound"};
    form_t form = real_form(first);
    if (form.type)
        form.type = form.type == WEIR_F32 ? WEIR_C64 : WEIR_C128;
    return form;
}

form_t form_of(hid_t stored)
{
    switch (H5Tget_class(stored)) {
    case H5T_INTEGER:
    case H5T_ENUM:
        return integer_form(stored, H5Tget_sign(stored) != H5T_SGN_NONE);
    case H5T_BITFIELD:
        return integer_form(stored, false);
    case H5T_FLOAT:
        return real_form(stored);
    case H5T_STRING:
        return (form_t){WEIR_STRING, NULL,
                        H5Tis_variable_str(stored) > 0 ? 0 : H5Tget_size(stored)};
    case H5T_COMPOUND:
        return compound_form(stored);
    case H5T_REFERENCE:
        return (form_t){.problem = "is a reference"};
    case H5T_VLEN:
        return (form_t){.problem = "is ragged"};
    case H5T_ARRAY:
        return (form_t){.problem = "has arrays for elements"};
    default:
        return (form_t){.problem = "has an opaque type"};
    }
}

hid_t form_in_memory(form_t form, hid_t stored)
{
    /* HDF5 converts neither between encodings nor from bits to numbers. */
    if (form.type == WEIR_STRING)
        return text_of(form.width, H5Tget_cset(stored));
    if (H5Tget_class(stored) == H5T_BITFIELD) {
        const hid_t fields[] = {H5T_NATIVE_B8, H5T_NATIVE_B16, H5T_NATIVE_B32, H5T_NATIVE_B64};
        return H5Tcopy(fields[form.type - WEIR_U8]);
    }
    /* From an enumeration straight to a number, HDF5 disregards the byte order. */
    if (H5Tget_class(stored) == H5T_ENUM && H5Tget_size(stored) == host->type_size(form.type) &&
        H5Tget_order(stored) != H5Tget_order(native(form.type)))
        return H5Tget_native_type(stored, H5T_DIR_ASCEND);
    const char *const *parts = type_is_complex(form.type) ? parts_of(stored) : NULL;
    return parts ? pair_of(native(form.type), parts[0], parts[1]) : type_to_hdf5(form.type);
}

weir_status_t texts_make(texts_t *texts, form_t form, size_t count)
{
    *texts = (texts_t){count, form.width,
                       calloc(MAX(count, 1), form.width ? form.width : sizeof(char *))};
    return texts->data ? WEIR_OK : fail_memory();
}

const char *texts_at(const texts_t *texts, size_t index, size_t *length)
{
    const char *text = texts->width ? (const char *)texts->data + index * texts->width
                                    : ((char **)texts->data)[index];
    *length = text ? strnlen(text, texts->width ? texts->width : SIZE_MAX) : 0;
    return text ? text : "";
}

void texts_free(texts_t *texts)
{
    for (size_t i = 0; texts->data && !texts->width && i < texts->count; i++)
        H5free_memory(((char **)texts->data)[i]);
    free(texts->data);
}
