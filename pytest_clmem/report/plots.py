def plots_of(timings):
    return None
