/* The shares of red, green and blue in luma, by ITU-R BT.601. */
#ifndef PHOTOALIGN_LUMA_H
#define PHOTOALIGN_LUMA_H

static const float PA_LUMA[3] = {0.299f, 0.587f, 0.114f};

#endif
