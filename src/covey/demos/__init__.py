"""The demo programs. Each module or package here is one, run by `covey demo NAME`.

Their settings and report keys are public; their modules are not.
"""
