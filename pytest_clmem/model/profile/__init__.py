"""From measurements to a device's memory profile. Nothing here touches a driver."""
