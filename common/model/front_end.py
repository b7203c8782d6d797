"""The shape of the network's input. A model answers rightly only behind the front end that it was trained with."""

FFT_LENGTHS = (16, 64, 512)
ROWS = 64  # frequencies
COLUMNS = 32  # times
SHAPE = (len(FFT_LENGTHS), ROWS, COLUMNS)
DETAILS = 14  # numbers that tell modulations apart, beside the spectrograms of IQ samples

# Stored in model files and cache keys. Raise the version whenever a snapshot would give another input.
FRONT_END = {"version": 1, "fft_lengths": list(FFT_LENGTHS), "rows": ROWS, "columns": COLUMNS}
